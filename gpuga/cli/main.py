"""The `gpuga` command."""

import sys
from contextlib import ExitStack

import gpuga
from gpuga.cli.display import tell, verbose
from gpuga.cli.verbs import VERBS, overview, verb_help
from gpuga.errors import GpugaError, SettingsError, printable
from gpuga.progress import log
from gpuga.schema import suggestion

_HELP, _SWEEP = {"-h", "--help", "help"}, {"-m", "--multirun"}
BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


def _run(name: str, words: list[str]) -> int:
    from gpuga.cli.overrides import compose

    schema = VERBS[name].schema
    values = compose(words, schema)
    if hasattr(schema, "out"):
        values["out"] = values.get("out") or "runs/{name}"
    with verbose(), ExitStack() as stack:
        if name in ("search", "demo") and values.get("backend", "auto") in ("auto", "cpu"):
            from gpuga.cli.warm_up import compiling_ahead

            stack.enter_context(compiling_ahead(values.get("threads")))
        log.info("gpuga %s: %s", gpuga.__version__, " ".join([name, *words]))
        outcome = getattr(gpuga, name)(**values)
    print(printable(str(outcome)))
    if folder := getattr(outcome, "folder", None):
        first = "predictions.tsv" if name == "predict" else "open report.html"
        print(f"\nResults are in {printable(str(folder))}: {first}")
    return 0 if getattr(outcome, "healthy", True) else 1


def _dispatch(given: list[str]) -> int:
    words = [word for word in given if word not in _HELP | _SWEEP]
    if words[:1] == ["--version"]:
        print(f"gpuga {gpuga.__version__}")
    elif not words:
        print(overview())
    elif words[0] not in VERBS:
        hint = suggestion(words[0], VERBS) or f" The verbs are: {', '.join(VERBS)}."
        raise SettingsError(f"There is no verb named {words[0]}.{hint}")
    elif _HELP.intersection(given):
        print(verb_help(words[0]))
    elif _SWEEP.intersection(given):
        from gpuga.cli.sweep import sweep

        sweep(words[0], words[1:])
    else:
        return _run(words[0], words[1:])
    return 0


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        status = _dispatch(sys.argv[1:] if arguments is None else arguments)
        print(end="", flush=True)
        return status
    except BrokenPipeError:
        return CLOSED_PIPE
    except (GpugaError, OSError) as error:
        tell(f"gpuga: error: {error}")
    except MemoryError:
        tell("gpuga: error: memory ran out. Read fewer variants, or use a larger machine.")
    except KeyboardInterrupt:
        tell("\nInterrupted. The same command continues from its last checkpoint.")
        return INTERRUPTED
    return BAD_INPUT
