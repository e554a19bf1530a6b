"""The adapters inside the real TRL and Inspect AI. `make test-trainers` installs them."""

import math

import pytest

from drb_async import Evaluator, inspect_scorer, trl_reward

pytestmark = pytest.mark.trainers


def test_inspect_leaves_a_failure_out_of_its_mean(study):
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput
    from inspect_ai.solver import solver

    @solver
    def canned():
        async def solve(state, generate):
            state.output = ModelOutput.from_content("canned", state.metadata["report"])
            return state

        return solve

    study.provider.fault = lambda call: "refusal" if "poison" in call.prompt else None
    samples = [
        Sample("Why?", target="So.", metadata={"report": report, "checklist": ["Says why"]})
        for report in ("Because.", "poison")
    ]
    with Evaluator(metrics="race,rubric") as evaluator:
        task = Task(samples, solver=canned(), scorer=inspect_scorer(evaluator))
        (log,) = eval(task, model="mockllm/model", display="none")
        expected = evaluator.score("Why?", "Because.", reference="So.", checklist=["Says why"]).reward
    assert log.status == "success", log.error
    good, failed = (sample.scores["drb_async"] for sample in log.samples)
    assert good.value == log.results.scores[0].metrics["mean"].value == expected > 0
    assert math.isnan(failed.value)
    assert "refused" in failed.explanation


def test_grpo_learns_from_the_server_and_skips_a_failure(study, serve):
    import torch
    from datasets import Dataset
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast
    from trl import GRPOConfig, GRPOTrainer

    words = ["<pad>", "<end>", "why", *(f"word{n}" for n in range(200))]
    core = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<pad>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", eos_token="<end>")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    LlamaForCausalLM(LlamaConfig(vocab_size=len(words), eos_token_id=1, **sizes)).save_pretrained("tiny")

    study.provider.fault = lambda call: "refusal" if "Spoilt" in call.prompt else None
    _, url = serve("--metrics", "race")
    function, given = trl_reward(Evaluator(url=url)), []

    def reward(**batch):
        given.extend(found := function(**batch))
        return found

    config = GRPOConfig(
        "trained",
        max_steps=1,
        per_device_train_batch_size=8,
        num_generations=4,
        max_completion_length=6,
        learning_rate=0.01,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        use_cpu=True,
        bf16=False,
    )
    rows = Dataset.from_dict({"prompt": ["why", "why why"], "reference": ["Sound.", "Spoilt."]})
    trainer = GRPOTrainer("tiny", [reward], config, rows, processing_class=tokenizer)
    before = trainer.model.lm_head.weight.detach().clone()
    trainer.train()

    scored = [value for value in given if value is not None]
    assert (len(given), len(scored)) == (8, 4)
    assert trainer.state.log_history[0]["reward"] == pytest.approx(sum(scored) / 4)
    after = trainer.model.lm_head.weight
    assert after.isfinite().all()
    assert not after.equal(before)
