"""Operator -> Plan. Planning writes nothing and starts nothing."""

from __future__ import annotations

import graphlib
import hashlib
import json
import sys
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import cast

from opreg.checks.declared import check_inputs
from opreg.errors import Problem, UnsupportedError, UserError, raise_errors
from opreg.files import HEADERS, walk_files
from opreg.hookspecs import Context
from opreg.model import Operator, Variant
from opreg.plan import CHECKS, Check, Facts, Flags, Harness, Plan, Step, Unit, result_path, trace_path
from opreg.planning import abi
from opreg.planning.plugins import Backend
from opreg.planning.render import Renderer
from opreg.planning.selection import matches
from opreg.runtime.manifest import Manifest
from opreg.toolchain.base import is_library_file

# The compiler's own list of dependencies covers these, so they are not inputs of a check.
_COMPILED = (".asc", ".c", ".cc", ".cce", ".cpp", ".cxx", ".md", *HEADERS)


def operator_flags(operator: Operator, context: Context) -> Flags:
    """The file's `defines`, `includes` and `libraries`. Raises UserError for a path that does not exist."""
    problems: list[Problem] = []

    def existing(key: str, index: int, given: str) -> str:
        paths = [given] if given.startswith("/") else [f"{operator.folder}/{given}", given]
        found = next((path for path in paths if context.exists(path)), None)
        if found is None:
            remedy = f"looked for {' and '.join(paths)}"
            problems.append(operator.document.problem((key, index), f'"{given}" does not exist', remedy))
        return found or given

    includes = [existing("includes", index, folder) for index, folder in enumerate(operator.includes)]
    libraries = [
        existing("libraries", index, name) if is_library_file(name) else name
        for index, name in enumerate(operator.libraries)
    ]
    if problems:
        raise UserError.of(problems)
    return Flags(defines=operator.defines, includes=tuple(includes), libraries=tuple(libraries))


@dataclass
class Planner:
    """Plans one operator, once."""

    operator: Operator
    backend: Backend
    context: Context
    renderer: Renderer
    code_identity: str  # of the Python code that runs its checks
    _files: dict[str, str] = field(default_factory=dict)
    _compiles: dict[str, Step] = field(default_factory=dict)
    _recipes: dict[str, tuple[Flags, bool]] = field(default_factory=dict)  # each compile's flags and `device`
    _link_flags: Flags = field(default_factory=Flags)
    _facts: dict[str, Facts] = field(default_factory=dict)
    _products: dict[str, list[str]] = field(default_factory=dict)

    def plan(
        self,
        selected: Sequence[Variant],
        checks: Collection[str],
        extra: Sequence[Variant],
        baseline: Plan | None,
    ) -> Plan:
        """`extra` variants are built but not checked, for perf to compare with."""
        operator, context = self.operator, self.context
        skipped = {}
        for variant in (*selected, *extra):
            try:
                self._add_variant(variant)
            except UnsupportedError as reason:
                skipped[variant.name] = str(reason)
        built = [variant for variant in operator.variants if variant.name in self._facts]
        whole = len(selected) + len(extra) == len(operator.variants)
        # A filtered build must not replace the library that holds every variant.
        folder = context.folder if whole else f"{context.folder}/part-{_digest([v.name for v in built])[:8]}"
        library = f"{folder}/lib{operator.name}.so" if self._compiles else None
        common = (
            [path for unit in abi.interface_units(operator) for path in self._add(unit, None)]
            if library
            else []
        )
        steps = [self._without_clashes(source) for source in self._compiles]
        more = self.backend.steps(operator, built, library, context) if built else []
        if library:
            objects = [step.outputs[0] for step in steps]
            link = context.toolchain.link(objects, library, context.soc, self._link_flags)
            folders = self._link_flags.library_dirs
            made = [path for step in more for path in step.outputs if path.rpartition("/")[0] in folders]
            inputs = tuple(dict.fromkeys([*link.inputs, *made, *self._users_libraries()]))
            steps.append(replace(link, title=f"link {operator.name}", inputs=inputs))
            common += [path for path in inputs if path not in objects]
        manifest = self._manifest(library, baseline)
        warnings = raise_errors(_rank_problems(operator, manifest.harness, checks))
        manifest_path = f"{folder}/manifest.json"
        self._files[manifest_path] = manifest.dumps()
        support = tuple(context.toolchain.support()) if library else ()
        common += [path for step in (*more, *support) for path in step.outputs]
        common += [p for p in walk_files(context.root, operator.folder) if not p.endswith(_COMPILED)]
        common += check_inputs(operator)
        checked = [variant for variant in selected if variant.name in self._facts]
        unchecked = {variant.name for variant in extra}
        return Plan(
            operator=operator,
            soc=context.soc,
            variants=tuple(checked),
            skipped={name: reason for name, reason in skipped.items() if name not in unchecked},
            facts=self._facts,
            files=self._files,
            steps=_producers_first([*steps, *more]),
            support=support,
            checks=tuple(
                check
                for each in checked
                for check in self._checks(each, checks, manifest, manifest_path, common)
            ),
            folder=context.folder,
            manifest=manifest_path,
            probed=frozenset(context.probed),
            warnings=warnings,
            baseline=baseline,
        )

    def _without_clashes(self, source: str) -> Step:
        """A unit's compile, with each of the user's macros undefined again that would break C++ of others."""
        step, context = self._compiles[source], self.context
        if not self.operator.defines:
            return step
        from opreg.planning.defines import withheld_defines

        names = withheld_defines(self.operator, step, self._files, context.root)
        if not names:
            return step
        flags, device = self._recipes[source]
        flags += Flags(options=tuple(f"-U{name}" for name in names))
        again = context.toolchain.compile(source, step.outputs[0], context.soc, flags, device=device)
        return replace(again, title=step.title)

    def _users_libraries(self) -> list[str]:
        """The files that `linkflags=` names, and those that a -l finds in its -L folders."""
        words = self.context.settings.linkflags
        names = [*self._link_flags.libraries, *(word[2:] for word in words if word.startswith("-l"))]
        folders = [
            word[2:] or after
            for word, after in zip(words, (*words[1:], ""), strict=False)
            if word.startswith("-L")
        ]
        paths = [
            word
            for word in words
            if not word.startswith("-") and word not in folders and is_library_file(word)
        ]
        paths += [
            f"{folder}/lib{name}.{kind}" for folder in folders for name in names for kind in ("so", "a")
        ]
        return [path for path in paths if self.context.exists(path)]

    def _add_variant(self, variant: Variant) -> None:
        soc, archs = self.context.soc, self.operator.archs
        if archs and soc.arch not in archs:
            needs = " or ".join(f"dav-{arch}" for arch in archs)
            raise UnsupportedError(f"it needs {needs}, and {soc.name} is dav-{soc.arch}")
        if not variant.allows(soc):
            raise UnsupportedError(f"its `soc` key leaves out {soc.name}")
        units = self.backend.units(self.operator, variant, self.context)
        # Compiled units come first, as the toolchain may yet refuse the variant.
        ordered = sorted(units, key=lambda unit: unit.language is None)
        self._products[variant.name] = [path for unit in ordered for path in self._add(unit, variant)]
        facts = {key: value for unit in units for key, value in unit.facts.items()}
        self._facts[variant.name] = cast(Facts, facts)

    def _add(self, unit: Unit, variant: Variant | None) -> list[str]:
        """Render a unit and plan its compile. Returns the file through which it bears on a check."""
        context = self.context
        source = f"{context.folder}/{unit.name}"
        text = self.renderer.render(unit, {"operator": self.operator, "variant": variant, "soc": context.soc})
        if self._files.get(source, text) != text:
            raise ValueError(f"{self.operator.backend} gave two different units the name {unit.name}")
        if unit.language and source not in self._compiles:
            own = Flags(includes=(context.folder, str(abi.ABI_INCLUDE)))
            flags = own + unit.flags + operator_flags(self.operator, context)
            if unit.language == "device" and not flags.cores:
                flags = replace(flags, cores=("cube", "vector") if self.operator.cube else ("vector",))
            stem = unit.name.rpartition(".")[0]
            output = f"{context.folder}/obj/{stem}.o"
            step = context.toolchain.compile(
                source, output, context.soc, flags, device=unit.language == "device"
            )
            label = stem if not variant or stem.startswith(variant.name) else f"{stem} of {variant.name}"
            self._compiles[source] = replace(step, title=f"compile {label}")
            self._recipes[source] = flags, unit.language == "device"
            both = self._link_flags + flags
            self._link_flags = Flags(
                libraries=tuple(dict.fromkeys(both.libraries)),
                library_dirs=tuple(dict.fromkeys(both.library_dirs)),
                link_last=flags.link_last or both.link_last,
                cores=tuple(sorted(set(both.cores))),
            )
        self._files[source] = text
        return [self._compiles[source].outputs[0]] if unit.language else [source]

    def _manifest(self, library: str | None, baseline: Plan | None) -> Manifest:
        context = self.context
        acl, environment = context.toolchain.runtime(context.soc)
        return Manifest(
            self.operator,
            context.toolchain.target,
            context.toolchain.release,
            context.soc,
            context.folder,
            library,
            acl,
            dict(environment),
            {v.name: self._facts[v.name] for v in self.operator.variants if v.name in self._facts},
            self.backend.checks(self.operator, context),
            baseline.manifest if baseline else None,
        )

    def _checks(
        self, variant: Variant, kinds: Collection[str], manifest: Manifest, path: str, common: Sequence[str]
    ) -> list[Check]:
        settings = self.context.settings
        keys = {
            key: value
            for key, value in self.operator.document.data.items()
            if key not in ("dtypes", "description")
        }
        about = [keys, [d.name for d in variant.dtypes.values()], manifest.facts[variant.name], manifest.soc]
        identity = _digest([about, asdict(manifest.harness), self.code_identity])
        unfiltered = settings._replace(op=(), backend=(), dtype=(), profile=(), ranks=(), case="", seed=0)
        repeat = unfiltered._replace(
            cache="",
            wheel_name="",
            wheel_version="",
            namespace="",
            prefix="",
            executor="",
            launcher=(),
            strict=False,
        ).command_line()
        checks = []
        for kind in (each for each in CHECKS if each in kinds):
            result = result_path(self.context.folder, variant.name, kind)
            argv = [sys.executable, "-m", "opreg.checks", path, variant.name, kind, "--output", result]
            argv += ["--seed", str(settings.seed), "--timeout", str(settings.timeout), f"--repeat={repeat}"]
            if kind == "perf":
                argv += [f"--trace={trace_path(settings.build_dir, variant.name)}"]
            if settings.case:
                argv += [f"--case={settings.case}"]
            if settings.ranks:
                argv += [f"--ranks={','.join(self._ranks())}"]
            if kind == "smoke":
                argv += [f"--sides={json.dumps(words)}" for words in self._hand_written(variant)]
            inputs = (*self._products[variant.name], *common)
            checks.append(
                Check(kind, variant.name, tuple(argv), inputs, result, manifest.environment, identity)
            )
        return checks

    def _hand_written(self, variant: Variant) -> list[list[str]]:
        """The variant's device units, for clang to check, if they hold a user's kernel that bisheng has not seen."""
        toolchain = self.context.toolchain
        has_kernel = "kernel" in self.operator.document.data or "kernel" in variant.profile.options
        if not has_kernel or toolchain.target != "host":
            return []
        from opreg.toolchain.host import HostToolchain

        if not isinstance(toolchain, HostToolchain):
            return []
        return [
            toolchain.sides_words(self.context.soc, self._without_clashes(source))
            for source, (_, device) in self._recipes.items()
            if device and self._compiles[source].outputs[0] in self._products[variant.name]
        ]

    def _ranks(self) -> list[str]:
        counts = map(str, self.operator.ranks or [1])
        return [count for count in counts if matches("ranks", self.context.settings.ranks, [count])]


def _rank_problems(operator: Operator, harness: Harness, checks: Collection[str]) -> list[Problem]:
    """Only a backend's own launcher can start several ranks. Without one, a kernel of its own can still be built."""
    if harness.launcher or harness.skip or max(operator.ranks, default=1) == 1:
        return []
    message = f"the {operator.backend} backend runs this operator on one rank, so no case can run on more"
    refused = 1 not in operator.ranks and bool(checks or operator.formula)
    return [operator.document.problem(("ranks",), message, "remove `ranks`", warning=not refused)]


def _producers_first(steps: Sequence[Step]) -> tuple[Step, ...]:
    """The steps, each after those whose outputs it reads. Raises UserError if they wait for each other."""
    by_output = {step.outputs[0]: step for step in steps}
    producers = {path: step.outputs[0] for step in steps for path in step.outputs}
    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter(dict.fromkeys(by_output, ()))
    for output, step in by_output.items():
        sorter.add(
            output, *(producers[path] for path in step.inputs if producers.get(path, output) != output)
        )
    try:
        return tuple(by_output[output] for output in sorter.static_order())
    except graphlib.CycleError as error:
        circle = " -> ".join(by_output[output].title for output in error.args[1])
        raise UserError(
            f"its backend's steps wait for each other: {circle}", remedy="mend the plugin"
        ) from None


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()
