"""`simstudy list`."""

import re
import shutil
import textwrap
from collections.abc import Iterator
from dataclasses import fields

from simstudy.cli.arguments import Arguments
from simstudy.config.catalogue import GROUPS, PART_GROUPS
from simstudy.core.errors import InputError, unknown


def settings_lines(group: str, name: str, text: str) -> Iterator[str]:
    """Each with its default, its other choices, and the comment `# SETTING: ...` of its file."""
    import yaml

    from simstudy.config.build import built_in_settings
    from simstudy.core.imports import locate

    settings, notes = built_in_settings(group, name), dict(re.findall(r"# (\w+): (.*)", text))
    for spec in fields(locate(settings["_target_"])):
        others = [o or "null" for o in spec.metadata.get("choices", ()) if o != settings[spec.name]]
        if others:
            comment = f"; {notes[spec.name]}" if notes.get(spec.name) else ""
            notes[spec.name] = f"or {', '.join(others)}{comment}"
    for key, value in settings.items():
        line = yaml.safe_dump({key: value}, default_flow_style=True, sort_keys=False, width=1000)
        yield line.strip()[1:-1] + (f"  # {notes[key]}" if key in notes else "")


def show_list(arguments: Arguments) -> int:
    catalogue, words = arguments.catalogue, arguments.words
    if len(words) > 2:
        raise InputError("Write simstudy list, simstudy list GROUP, or simstudy list GROUP NAME.")
    if words and words[0] not in GROUPS:
        raise unknown("group", words[0], GROUPS)
    if len(words) == 2:
        text = catalogue.find(*words).read_text(encoding="utf-8-sig", errors="replace")
        if words[0] in PART_GROUPS and not catalogue.is_own(*words):
            lines = settings_lines(words[0], words[1], text)
            text = "\n".join([f"# {catalogue.summary(*words)}", *lines])
        print(text.rstrip())
        return 0
    width = max(shutil.get_terminal_size((100, 0)).columns, 60)
    for group in words or GROUPS:
        print(f"{group}=")
        for name in catalogue.options(group):
            line = f"  {name:<24} {catalogue.summary(group, name)}"
            print(textwrap.fill(line, width, subsequent_indent=" " * 27))
        print()
    print("For an option's settings: simstudy list GROUP NAME")
    return 0
