site_name: edgewise
site_description: Fast graph neural networks, from your own tables to predictions in one command
strict: true
use_directory_urls: false  # so that the built site opens from a folder, with no server
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions: [tables, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            merge_init_into_class: true
            docstring_section_style: list
            docstring_options: {warnings: false}
nav:
  - Tour: index.md
  - Coming from PyG and DGL: peers.md
  - Your data: [tables.md, formats.md, inspect.md, store.md]
  - Predicting: [training.md, nodes.md, edges.md, links.md, graphs.md, clusters.md, embeddings.md]
  - Understanding: [explain.md, reports.md, playground.md, perturbation.md, studies.md]
  - Changing and making graphs: [forecasting.md, simulation.md, generation.md, solving.md]
  - Models: [layers.md, equivalences.md, sampling.md]
  - Size and speed: [scale.md, gpu.md, speed.md]
  - reference.md
  - architecture.md
