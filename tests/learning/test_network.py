import pytest
import torch
from helpers import DEVICES
from plain_network import PlainNetwork

from eigenage.config.preprocessing import PAPER_GRID, Grid
from eigenage.learning.network import layers
from eigenage.learning.network.architecture import AgeNetwork
from eigenage.learning.network.cuda import Replayed
from eigenage.learning.network.layers import Dropout, PackedNorm, pack_size


def inputs(grid, counts, scans=2):
    return [torch.rand(scans, count, *grid.image_shape(axis)) for axis, count in enumerate(counts)]


def packed(views, device="cpu"):
    return [view.unflatten(0, (-1, pack_size(len(view)))).to(device) for view in views]


def twins(grid, counts, device):
    """Our network and the plain one without dropout, in float64, where rounding hides nothing."""
    torch.manual_seed(0)
    network, plain = AgeNetwork(grid.shape, counts), PlainNetwork(grid.shape, counts, dropout=0)
    for weights in network.parameters():
        weights.data *= 2.4  # or the input's trace fades through 13 layers
    plain.load_state_dict(network.state_dict())
    return network.to(device, torch.float64), plain.double()


def distance(ours, expected):
    return ((ours.cpu().double() - expected).norm() / expected.norm()).item()


@pytest.mark.parametrize("channels", range(1, 9))
def test_parameter_counts_are_the_papers(channels):
    network = AgeNetwork(PAPER_GRID.shape, [channels] * 3)
    assert sum(weights.numel() for weights in network.parameters()) == 2_009_153 + 108 * channels


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("grid", [PAPER_GRID, Grid((208, 256, 200), 1), Grid((9, 33, 70), 4)])
@pytest.mark.parametrize("scans", [2, 3, 4])
def test_predictions_are_the_plain_networks(grid, scans, device):
    (network, plain), views = twins(grid, (1, 3, 2), device), inputs(grid, (1, 3, 2), scans)
    network(packed(views, device))  # moves the running statistics off their start
    plain.load_state_dict(network.state_dict())
    expected = plain.eval()([view.double() for view in views])
    assert abs(expected[0] - expected[1]) > 1e-3 * expected.abs().max()
    ours = network.eval()(packed(views, device))
    torch.testing.assert_close(ours.cpu().double(), expected, rtol=1e-9, atol=0)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("scans", [7, 6, 8])
def test_a_steps_outputs_gradients_and_statistics_are_the_plain_networks(
    monkeypatch, scans, device
):
    monkeypatch.setattr(layers, "DROPOUT", 0)
    grid = Grid((67, 70, 81), 1)
    (network, plain), views = twins(grid, (1, 3, 2), device), inputs(grid, (1, 3, 2), scans)
    views = [view * torch.rand(scans, 1, 1, 1) for view in views]
    ours, expected = network(packed(views, device)), plain([view.double() for view in views])
    for ages in (ours, expected):
        (ages.cpu() - 10 * torch.arange(scans)).square().mean().backward()
    assert distance(ours, expected) < 1e-9
    for (name, weights), theirs in zip(network.named_parameters(), plain.parameters(), strict=True):
        assert distance(weights.grad, theirs.grad) < 1e-8, name
    for (name, buffer), theirs in zip(network.named_buffers(), plain.buffers(), strict=True):
        assert distance(buffer, theirs.double()) < 1e-9, name


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("bfloat16", [False, True])
def test_gradients_round_about_as_the_plain_networks_do(monkeypatch, bfloat16, device):
    monkeypatch.setattr(layers, "DROPOUT", 0)
    grid = Grid((67, 70, 81), 1)
    (network, plain), views = twins(grid, (2, 2, 2), device), inputs(grid, (2, 2, 2), 32)

    def gradient(model, ages):
        model.zero_grad()
        (ages.cpu() - torch.arange(32)).square().mean().backward()
        return torch.cat([weights.grad.flatten().cpu() for weights in model.parameters()])

    exact = gradient(plain, plain([view.double() for view in views]))
    with torch.autocast("cpu", enabled=bfloat16):
        usual = distance(gradient(plain, plain.float()(views)), exact)
    ours = distance(gradient(network, network.float()(packed(views, device), bfloat16)), exact)
    assert ours < max(1.5 * usual, 0.01)


@pytest.mark.parametrize("layout", [torch.channels_last, torch.contiguous_format], ids=str)
def test_packed_norm_is_batch_norm_in_any_layout(layout):
    torch.manual_seed(0)
    packs, gradient = torch.rand(2, 3, 16, 5, 7).double()
    ours, plain = (
        each.to(memory_format=layout, copy=True).requires_grad_() for each in [packs] * 2
    )
    PackedNorm(4).double()(ours).backward(gradient)
    torch.nn.BatchNorm2d(4).double()(plain.reshape(12, 4, 5, 7)).backward(
        gradient.view(12, 4, 5, 7)
    )
    torch.testing.assert_close(ours.grad, plain.grad)


@pytest.mark.gpu
def test_each_replay_of_a_graph_draws_a_new_dropout_mask():
    ones, masks = torch.ones(4, 4, 16, 16, device="cuda"), set()
    dropped = ones.clone()
    step = Replayed(lambda inputs: dropped.copy_(Dropout()(inputs[0])))
    for _ in range(8):
        step([ones])
        masks.add(dropped.cpu().numpy().tobytes())
    assert len(masks) == 8


@pytest.mark.parametrize("device", DEVICES)
def test_packed_norm_keeps_the_statistics_share_of_the_gradient_in_bfloat16(device):
    # That share makes each channel's gradient sum to zero. It is far below bfloat16's resolution.
    torch.manual_seed(0)
    packs, gradient = (
        (torch.randn(8, 128, 128, 16) * sd + mean).to(device, torch.bfloat16).permute(0, 3, 1, 2)
        for mean, sd in ((1, 0.7), (0.001, 1))
    )
    PackedNorm(4).to(device)(packs.requires_grad_()).backward(gradient)
    before, after = (
        each.float().sum((0, 2, 3)).view(4, 4).sum(0) for each in (gradient, packs.grad)
    )
    assert after.norm() < 0.1 * before.norm()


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
    network(packed(inputs(grid, (1, 1, 1))), bfloat16=True)
    assert seen == [torch.bfloat16, torch.float32]


@pytest.mark.parametrize("bfloat16", [False, True])
def test_weights_that_see_only_padding_get_no_gradient(bfloat16):
    torch.manual_seed(0)
    grid = Grid((100, 40, 8), 1)
    network = AgeNetwork(grid.shape, (1, 1, 1))
    network(packed(inputs(grid, (1, 1, 1), scans=4)), bfloat16).sum().backward()
    for unit in network.stacks[0][3:6]:  # their images are one column wide
        for convolution in (unit[0], unit[2]):
            assert convolution.weight.grad[..., 1].any()
            assert not convolution.weight.grad[..., ::2].any()
