"""What the predictors that are torch modules over a scan's three views have in common."""

from abc import abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from eigenage.gathering.features import Features
from eigenage.imaging.volume import Doubles
from eigenage.learning.kinds import schedule
from eigenage.learning.network.architecture import CHANNELS_LAST
from eigenage.learning.network.hardware import claimed_device
from eigenage.learning.network.minibatches import ScanSet
from eigenage.learning.network.training import predict
from eigenage.learning.predictor import FitReport, Predictor, TrainingJob, Weights

CPU = torch.device("cpu")
SCANS_A_GRADIENT = 4


class ViewPredictor(nn.Module, Predictor):
    """Its `forward` takes a minibatch's views."""

    is_loaded = False  # then it keeps the scales that it learnt with

    @abstractmethod
    def learn(self, train: ScanSet, validation: ScanSet, job: TrainingJob) -> FitReport:
        """As `fit`, with the predictor and the scans on the job's device."""

    def fit(self, train: Features, validation: Features, job: TrainingJob) -> FitReport:
        settings = job.plan.settings
        size = schedule(settings, len(train)).batch_size
        with claimed_device(settings.device, job.has_gpu) as device:
            sets = ScanSet(train, device, size), ScanSet(validation, device, size)
            report = self.to(device).learn(*sets, job)
            self.cpu()
        return report

    def predict(self, scans: Features) -> Doubles:
        return predict(self, ScanSet(scans, CPU)).double().numpy()

    def weights(self) -> Weights:
        return {self.saved_name(name): each.numpy() for name, each in self.state_dict().items()}

    def load(self, weights: Weights) -> None:
        own = self.state_dict()
        shapes = {self.saved_name(name): tensor.shape for name, tensor in own.items()}
        if shapes != {name: array.shape for name, array in weights.items()}:
            raise ValueError("these are the weights of another predictor")
        tensors = {name: torch.tensor(weights[self.saved_name(name)]) for name in own}
        self.load_state_dict(tensors, assign=any(each.is_meta for each in own.values()))
        self.to(memory_format=CHANNELS_LAST)
        self.apply(lambda part: setattr(part, "is_loaded", True))

    def saved_name(self, name: str) -> str:
        return name

    def sensitivity(self, scans: Features) -> list[Doubles]:
        """The size of gradient times input, summed over channels."""
        self.eval().requires_grad_(False)
        sums = [torch.zeros(axis.image_shape) for axis in scans.images]
        for batch in ScanSet(scans, CPU).serve(torch.arange(len(scans)).split(SCANS_A_GRADIENT)):
            views = [view.float().requires_grad_() for view in batch.views]
            gradients = torch.autograd.grad(self(views).sum(), views)
            for total, view, gradient in zip(sums, views, gradients, strict=True):
                total += (view.detach() * gradient).abs().sum((0, 1, 2))
        return [total.double().numpy() for total in sums]


def scaled(views: Sequence[Tensor], channel_scales: Tensor) -> list[Tensor]:
    scales = channel_scales.split([view.shape[2] for view in views])
    return [view * scale[:, None, None] for view, scale in zip(views, scales, strict=True)]
