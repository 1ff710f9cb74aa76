"""What a CUDA graph needs of a training step, checked without a GPU."""

import pytest
import torch

from crosscut_engine.networks.devices import CPU
from crosscut_engine.networks.training import Cohort, Trainer
from crosscut_engine.policy import limits
from crosscut_engine.premia.pooled.digest import digest
from crosscut_engine.premia.pooled.fit import fit_pooled
from crosscut_engine.specs import PremiaSpec
from tests.support.objectives import CASES, MEMBERS


class Watch(torch.utils._python_dispatch.TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        assert not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags) or (
            operation is torch.ops.aten.index.Tensor
            and all(at is None or at.dtype == torch.long for at in arguments[1])
        ), operation
        assert operation is not torch.ops.aten.lift_fresh.default
        return operation(*arguments, **options or {})


@pytest.mark.parametrize(("objective", "spec"), CASES)
def test_a_step_never_waits_for_a_value_or_makes_a_tensor_from_the_host(objective, spec, monkeypatch):
    cohort = Cohort(objective(CPU, **spec), MEMBERS)
    step = cohort.objective.steps(0)[0]
    monkeypatch.setattr(limits, "_in_graph", lambda _: True)
    for trainer in cohort.trainers:
        before = trainer.stack.parameters.clone()
        with Watch():
            trainer._accumulate(*step[0])
            trainer._update()
        assert not trainer.stack.parameters.equal(before)


@pytest.mark.parametrize(("objective", "spec"), CASES[2:])
def test_a_fixed_number_of_projection_steps_trains_as_the_exact_projection_does(objective, spec, monkeypatch):
    scores = []
    for in_graph in (False, True):
        cohort = Cohort(objective(CPU, **spec), MEMBERS)
        with monkeypatch.context() as patch:
            patch.setattr(limits, "_in_graph", lambda _, in_graph=in_graph: in_graph)
            cohort.train_epoch()
        scores.append(cohort.scores(cohort.objective.validate))
    assert scores[1] == pytest.approx(scores[0], abs=1e-7)


def test_the_default_estimators_step_is_safe_too(market, monkeypatch):
    accumulate, spec, watched = Trainer._accumulate, PremiaSpec(kind="premia", history=False), []

    def watching(trainer, *batch):
        with Watch():
            watched.append(accumulate(trainer, *batch))

    monkeypatch.setattr(Trainer, "_accumulate", watching)
    fitted = fit_pooled([digest(section, spec) for section in market(8, 50)[1]], spec)
    assert len(watched) == fitted.details["steps"]
