from torch.nn.functional import cross_entropy

from contenders.common import adam


def epoch_of(net, data, batches):
    """One pass of `batches()`, which gives the outputs for each batch and its seeds."""
    optimizer = adam(net)

    def epoch():
        for outputs, seeds in batches():
            optimizer.zero_grad()
            cross_entropy(outputs, data.y[seeds]).backward()
            optimizer.step()

    return epoch
