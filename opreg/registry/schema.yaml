# The core's part of the JSON Schema of a registry file. opreg.registry.schema adds a backend's keys, and
# the per-dtype forms of `tolerance`. Only anchors live under $defs.
$schema: https://json-schema.org/draft/2020-12/schema
$defs:
  name: &name {pattern: "^[A-Za-z][A-Za-z0-9_]*$", maxLength: 64}
  socs: &socs
    description: The SoCs that this applies to, each a name or the start of one, such as Ascend950.
    type: array
    minItems: 1
    items: {type: string}
  tolerance: &tolerance
    description: How far an output may be from the reference, for all dtypes or under a dtype's name.
    type: object
    examples: [{rtol: 0.001, atol: 0.001}]
    additionalProperties: false
    properties:
      rtol: {description: The error allowed relative to the reference value., type: number, minimum: 0}
      atol: {description: The absolute error allowed., type: number, minimum: 0}
      ulp: {description: "The error allowed, in units in the last place.", type: number, minimum: 0}
      standard: {description: One of the official precision standards., enum: [mere_mare, mixed]}
      mismatch:
        description: The share of integer elements that may differ, by atol at most.
        type: number
        minimum: 0
        maximum: 1
  tensors: &tensors
    type: object
    format: names
    examples: [{x: {shape: [m, n]}, bias: {shape: [n]}}]
    propertyNames: *name
    additionalProperties:
      type: object
      examples: [{shape: [m, n], dtype: float16}]
      additionalProperties: false
      properties:
        shape:
          description: Named dimensions or expressions, after an optional `...`. Absent means any shape.
          type: array
          maxItems: 16
          items: {type: [string, integer], minimum: 0}
        dtype: {description: "A fixed type, or the tensor whose type it shares.", type: string}
        domain:
          description: The inclusive range of test data. It is not enforced on callers.
          type: array
          items: {type: [number, string]}
        broadcast: {description: Whether this input broadcasts by NumPy's rules., type: boolean}
        optional: {description: Whether a call may leave this input out., type: boolean}
        default: {description: What an absent optional input is in a formula., type: number}
        unique: {description: "The caller's promise that this index tensor's values in range all differ.", type: boolean}
        tolerance: *tolerance
        list: {description: "Whether it is a list of tensors, of one dtype and any shapes.", type: boolean}
        count:
          description: The number of a list's members, as a dimension's name or an expression.
          type: [string, integer]
          minimum: 1
        format:
          description: How a hand-written kernel's tensor lies in memory. All but nz are row-major.
          enum: [nd, nz, ncl, nchw, nhwc, ncdhw, ndhwc]
        strided: {description: Reserved., not: {}}
title: opreg operator
type: object
required: [backend]
additionalProperties: false
properties:
  schema: {description: The format version of this file. Absent means 1., type: integer, minimum: 1}
  backend: {description: The plugin that generates the operator., type: string}
  description: {description: "What the operator does, for its design document.", type: string}
  kind: {description: "A family that the backend generates, such as matmul.", type: string}
  formula:
    description: "Assignments in Python's syntax, such as `y = ln(x + 1)`. Several lines follow `formula: |`."
    type: string
  inputs:
    <<: *tensors
    description: The input tensors, in the order of the C, torch and reference arguments.
  outputs:
    <<: *tensors
    description: The output tensors. A name that is an input too is updated in place.
  attrs:
    description: Scalar arguments. A bare number is a float's default, and true or false a bool's.
    type: object
    examples: [{eps: 0.001, axis: {type: int, default: -1}}]
    propertyNames: *name
    additionalProperties:
      type: [object, number, boolean]
      examples: [{type: str, default: fast}, {type: ints, default: [2, 2]}]
      additionalProperties: false
      properties:
        type: {description: The attr's type., enum: [int, float, bool, str, ints, floats]}
        default: {description: Its value when a call gives none. Without one it is required.}
        values: {description: The values that the checks cover., type: array, minItems: 1}
  dtypes:
    description: Type names, or maps from tensor to type names, which give every combination.
    type: array
    minItems: 1
    items:
      type: [string, object]
      format: dtype
      properties:
        soc: *socs
      additionalProperties: {type: array, minItems: 1, items: {type: string, format: dtype}}
  profiles:
    description: Named tilings. At run time the first whose `when` holds is chosen.
    type: object
    examples: [{small: {when: numel(x) < 4096}, large: {}}]
    minProperties: 1
    propertyNames: {pattern: "^[A-Za-z0-9][A-Za-z0-9_]*$", maxLength: 64}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        when: {description: The condition under which this profile is chosen., type: [string, boolean]}
        soc: *socs
  require:
    description: Conditions on a call, enforced before launch and before test data is generated.
    type: array
    items: {type: string}
  ranks:
    description: The rank counts to test.
    type: array
    minItems: 1
    items: {type: integer, minimum: 1}
  reference:
    description: "`numpy.NAME`, `torch.NAME` or `file.py:function`. By default, the formula or the kind's definition."
    type: string
  data: {description: "`file.py:function`, for inputs that random numbers cannot make.", type: string}
  cases:
    description: Test cases. Each is a map of dimensions and attrs, a CSV file, or `standard`.
    type: array
    items:
      type: [string, object]
      examples: [{rows: 4, cols: 8}]
      properties:
        name: {description: "Its name, for `case=`.", type: string}
        dtype: {description: The only type that it runs in., type: string}
        shapes:
          description: The shape of each input, or of each of its members.
          type: object
          additionalProperties:
            type: [array, "null"]
            items: {type: [integer, array], minimum: 0, items: {type: integer, minimum: 0}}
  generate: {description: The number of seeded cases to generate., type: integer, minimum: 0, maximum: 100000}
  tolerance: *tolerance
  waive:
    description: Faults of the host model that become warnings, so that the kernel goes on and its results are judged.
    type: array
    examples: [[{rule: bounds, at: "kernel.asc:41", why: The overrun lands in padding.}]]
    items:
      type: object
      examples: [{rule: bounds, why: The overrun lands in padding.}]
      required: [rule, why]
      additionalProperties: false
      properties:
        rule:
          description: The name in brackets in the fault's message.
          enum: [capacity, bounds, alignment, unwritten, hazard, deadlock, race, unsupported, usage, overlap, cache, state]
        at: {description: "The `file:line` that the message starts with, or a file. Absent means anywhere.", type: string}
        why: {description: Why the fault does no harm., type: string, minLength: 1}
  backward:
    description: The operator that gives its gradient, or `auto` to derive one called NAME_backward.
    type: string
  baseline: {description: The profile or operator that perf compares with., type: string}
  defines:
    description: Macros for its compile lines, as NAME or NAME=value, or as a map.
    type: [array, object]
    items: {type: string, pattern: "^[A-Za-z_]"}
    propertyNames: {pattern: "^[A-Za-z_][A-Za-z0-9_]*$"}
    additionalProperties: {type: [string, number, boolean, "null"], format: verbatim}
  includes:
    description: Include folders, from operators/NAME/ or else from the project's root.
    type: array
    items: {type: string, minLength: 1}
  libraries:
    description: Libraries for its link line, each a name for -l or a file's path.
    type: array
    items: {type: string, pattern: "^[^-]"}
