"""After how many steps a set of series repeats itself."""

import numpy as np

# Hours, days, weeks and years, in the steps that people record at. A peak near one is taken to be it.
_USUAL = np.array([24, 48, 52, 96, 144, 168, 288, 336, 365, 672, 720, 1008, 1440, 2016, 8760])
_MOST_NODES, _LEAST_RISE = 256, 0.1


def find_season(values: np.ndarray) -> int | None:
    """The lag of the highest clear peak of the series' mean autocorrelation, once their trends are gone."""
    from scipy import fft, signal

    x = values[:: -(-len(values) // _MOST_NODES)]
    known = ~np.isnan(x)
    x, known = x[known.any(1)], known[known.any(1)]
    if (length := x.shape[1]) < 8 or not len(x):
        return None
    x = signal.detrend(np.nan_to_num(x - np.nanmean(x, 1, keepdims=True))) * known
    x /= np.maximum(x.std(1, keepdims=True), 1e-12)
    size = fft.next_fast_len(2 * length)
    products = fft.irfft((np.abs(fft.rfft(x, size)) ** 2).sum(0), size)[: length // 2 + 2]
    correlation = products / max(products[0], 1e-12)
    peaks, _ = signal.find_peaks(
        correlation, max(_LEAST_RISE, 4 / known.sum() ** 0.5), prominence=_LEAST_RISE
    )
    if not len(peaks := peaks[peaks > 2]):  # at 2, it only says that a rise is followed by a fall
        return None
    # A multiple of the season peaks about as high as the season itself.
    lag = int(peaks[correlation[peaks] >= 0.9 * correlation[peaks].max()][0])
    nearest = int(_USUAL[np.abs(_USUAL - lag).argmin()])
    return nearest if abs(nearest - lag) <= 0.03 * nearest else lag
