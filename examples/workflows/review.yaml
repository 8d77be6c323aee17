# yaml-language-server: $schema=../../schema/workflow.json
# covey flow run examples/workflows/review.yaml --input base=main
name: review
description: Reviews a change from three angles, and keeps the findings that hold up.
inputs:
  base: HEAD # by default, the changes that are not committed
pattern: fan_out_fan_in
nodes:
  correctness:
    agent_type: reviewer
    prompt: Review `git diff {{inputs.base}}` for wrong results, missed edge cases and races. Give file and line.
  security:
    agent_type: reviewer
    prompt: Review `git diff {{inputs.base}}` for injection, leaked secrets and missing checks of access. Give file and line.
  tests:
    agent_type: reviewer
    prompt: Which behaviour in `git diff {{inputs.base}}` could break without failing a test? Name the missing tests.
  verdict:
    agent_type: reviewer
    prompt: |
      Check each finding of the three reviews against the code. Drop those that are wrong or repeated.
      List the rest, worst first, and say whether the change can be merged.
