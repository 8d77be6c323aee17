# yaml-language-server: $schema=../../schema/workflow.json
# covey flow run examples/workflows/research.yaml --input "question=How does a request get authenticated here?"
name: research
description: Splits a question, looks into the parts side by side, and checks the answer against its sources.
inputs:
  question:
token_budget: 2000000
nodes:
  plan:
    agent_type: explorer
    prompt: "Split this question into parts that can be researched apart: {{inputs.question}}"
    output_schema:
      type: object
      required: [parts]
      properties:
        parts: { type: array, items: { type: string }, minItems: 1, maxItems: 6 }
  look:
    for_each: plan.parts
    tools: [read, grep, find, web_fetch]
    prompt: |
      Research this: {{item}}
      It is a part of: {{inputs.question}}
      Give a path and line, or a URL, for each claim. Say what you could not find.
    retries: 1
    timeout: 15m
  answer:
    needs: [look]
    tools: [read, grep, find, web_fetch]
    prompt: |
      Answer from these findings: {{inputs.question}}
      Open the sources of the claims that your answer rests on, and cite them. Say where the findings disagree.
