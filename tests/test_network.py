import pytest
import torch
from torch.nn import functional

from eigenage.learning.network import AgeNetwork, Dropout
from eigenage.preprocessing import PAPER_GRID, Grid


def inputs(grid, counts, scans=2):
    return [torch.rand(scans, count, *grid.image_shape(axis)) for axis, count in enumerate(counts)]


@pytest.mark.parametrize("channels", range(1, 9))
def test_parameter_counts_are_the_papers(channels):
    network = AgeNetwork(PAPER_GRID.shape, [channels] * 3)
    assert sum(weights.numel() for weights in network.parameters()) == 2_009_153 + 108 * channels


def plain_forward(weights, views, grid):
    """The architecture written out, taking the weights in the order of their use."""

    def act(x):
        return functional.leaky_relu(x, 0.1)

    def take(count):
        return [next(weights) for _ in range(count)]

    features = []
    for x in views:
        narrow = grid == PAPER_GRID and x.shape[2] == 208
        for unit in range(1, 7):
            padding = 1 if not narrow else (1, 0) if unit <= 5 else 0
            x = act(functional.conv2d(x, *take(2), padding=padding))
            x = functional.conv2d(x, *take(1), stride=2, padding=1)
            scale, shift, mean, variance, _ = take(5)
            x = act(functional.batch_norm(x, mean, variance, scale, shift))
        features.append(act(functional.conv2d(x, *take(2))).squeeze((2, 3)))
    return functional.linear(act(functional.linear(torch.cat(features, 1), *take(2))), *take(2))


@pytest.mark.parametrize("grid", [PAPER_GRID, Grid((208, 256, 200), 1), Grid((9, 33, 70), 4)])
def test_the_network_is_the_architecture_written_out(grid):
    torch.manual_seed(0)
    network, views = AgeNetwork(grid.shape, (1, 3, 2)), inputs(grid, (1, 3, 2))
    for weights in network.parameters():
        weights.data *= 2.4  # or the input's trace fades through 13 layers
    network(views)  # moves the running statistics off their start
    expected = plain_forward(iter(network.state_dict().values()), views, grid).squeeze(1)
    assert abs(expected[0] - expected[1]) > 1e-3 * expected.abs().max()
    torch.testing.assert_close(network.eval()(views), expected, rtol=1e-4, atol=0)


def test_dropout_zeroes_a_fifth_of_every_channel_and_keeps_the_mean():
    torch.manual_seed(0)
    ones = torch.ones(32, 8, 64, 48).contiguous(memory_format=torch.channels_last)
    dropped = Dropout()(ones)
    assert dropped.unique().tolist() == [0, 1.25]
    assert (dropped == 0).float().mean((0, 2, 3)).tolist() == pytest.approx([0.2] * 8, abs=0.005)
    assert not torch.equal(dropped, Dropout()(ones))
    assert torch.equal(Dropout().eval()(ones), ones)


def test_bfloat16_runs_the_stacks_but_not_the_head():
    grid = Grid((16, 16, 16), 1)
    network, seen = AgeNetwork(grid.shape, (1, 1, 1)), []
    for part in (network.stacks[0], network.head):
        part.register_forward_hook(lambda _, __, output: seen.append(output.dtype))
    network(inputs(grid, (1, 1, 1)), bfloat16=True)
    assert seen == [torch.bfloat16, torch.float32]


@pytest.mark.parametrize("bfloat16", [False, True])
def test_weights_that_see_only_padding_get_no_gradient(bfloat16):
    torch.manual_seed(0)
    grid = Grid((100, 40, 8), 1)
    network = AgeNetwork(grid.shape, (1, 1, 1))
    network(inputs(grid, (1, 1, 1), scans=4), bfloat16).sum().backward()
    for unit in network.stacks[0][3:6]:  # their images are one column wide
        for convolution in (unit[0], unit[2]):
            assert convolution.weight.grad[..., 1].any()
            assert not convolution.weight.grad[..., ::2].any()
