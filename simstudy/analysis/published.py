"""Published figures and findings, set beside a study's own."""

import json
import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from simstudy.analysis.claims import judge
from simstudy.analysis.language import parse
from simstudy.core.arrays import Dataset
from simstudy.core.errors import InputError, unknown

_FIGURE = ("source", "quantity", "published", "tolerance", "ours")
_FINDING = ("source", "finding", "claim")
_AGREES = {"supported": True, "refuted": False, "inconclusive": None}


def _as_claim(measure: str) -> str:
    """The claim whose effect is this measure."""
    return f"{measure} > 0"


def _is_finding(spec: Mapping[str, Any]) -> bool:
    return "finding" in spec or "claim" in spec


def _check_keys(spec: Mapping[str, Any], what: str, needed: Sequence[str]) -> None:
    for key in spec:
        if key not in (known := (*needed, "note")):
            raise unknown(f"key of a published {what}", key, known)
    if lacking := [key for key in needed if key not in spec]:
        raise InputError(f"A published {what} lacks {', '.join(lacking)}. Add what is missing.")


def _check_figure(spec: Mapping[str, Any]) -> None:
    _check_keys(spec, "figure", _FIGURE)
    for key in ("published", "tolerance"):
        value = spec[key]
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"In a published figure, {key} must be a number, not {value!r}.")
    if spec["tolerance"] < 0:
        raise InputError(f"A tolerance must be at least 0, not {spec['tolerance']!r}.")
    try:
        parse(_as_claim(spec["ours"]))
    except InputError as error:
        raise InputError(
            f"ours must be a measure such as error_sd(loo, n=30), not {spec['ours']!r}. {error}"
        ) from None


def check_published(specs: Sequence[Mapping[str, Any]]) -> None:
    """Refuse, before any work, a `published` list that cannot be read."""
    if not isinstance(specs, list | tuple) or not all(isinstance(s, Mapping) for s in specs):
        raise InputError(f"published must list mappings with the keys {', '.join(_FIGURE)}.")
    for spec in specs:
        if _is_finding(spec):
            _check_keys(spec, "finding", _FINDING)
            parse(spec["claim"])
        else:
            _check_figure(spec)


def _ours(dataset: Dataset, measure: str) -> dict[str, Any]:
    """The measure's effect, mcse and interval, or the reason that it has none to rely on."""
    try:
        (verdict,) = judge(dataset, _as_claim(measure))
    except InputError:
        return {"reason": f"this run lacks something that {measure} names"}
    if len(verdict["cells"]) > 1:
        return {"reason": f"{measure} does not name a single cell"}
    return verdict["cells"][0] if verdict["cells"] else {"reason": verdict["reason"]}


def _row(
    spec: Mapping[str, Any], ours: Mapping[str, Any], agrees: bool | None, remark: str
) -> dict[str, Any]:
    return {
        "source": str(spec["source"]),
        "quantity": str(spec["finding" if _is_finding(spec) else "quantity"]),
        "published": spec.get("published"),
        "ours": ours.get("effect"),
        "mcse": ours.get("mcse"),
        "tolerance": spec.get("tolerance"),
        "agrees": agrees,
        "note": f"{spec.get('note', '')} {remark}".strip(),
    }


def _compare_figure(dataset: Dataset, spec: Mapping[str, Any]) -> dict[str, Any]:
    ours, tolerance = _ours(dataset, spec["ours"]), spec["tolerance"]
    if ours["reason"] or None in ours["interval"]:
        why = ours["reason"] or "its error has no bound"
        return _row(spec, ours, None, f"Not compared: {why}.")
    low, high = ours["interval"]
    return _row(spec, ours, bool(low - tolerance <= spec["published"] <= high + tolerance), "")


def _compare_finding(dataset: Dataset, spec: Mapping[str, Any]) -> dict[str, Any]:
    try:
        (verdict,) = judge(dataset, spec["claim"])
    except InputError:
        verdict = {"verdict": "inconclusive", "reason": "this run lacks something that it names"}
    remark = f"Tested as: {spec['claim']}."
    if verdict["verdict"] == "inconclusive":
        remark += f" Not decided: {verdict['reason'] or 'it takes more replicates'}."
    return _row(spec, verdict, _AGREES[verdict["verdict"]], remark)


def compare_published(dataset: Dataset) -> list[dict[str, Any]]:
    """Each entry of the study's `published` list, with ours.

    The tolerance stands for the source's uncertainty, and our interval at the study's `alpha` for
    ours. Figures agree if the two overlap. A finding has no figure, and agrees if its claim is
    supported; `ours` is then the claim's effect. `agrees` is None if this run cannot say.
    """
    specs = json.loads(dataset.attrs.get("config", "{}")).get("published") or []
    check_published(specs)
    return [(_compare_finding if _is_finding(s) else _compare_figure)(dataset, s) for s in specs]
