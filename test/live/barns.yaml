name: barns
nodes:
  scan:
    agent_type: explorer
    prompt: Read the file farm.txt and tell me which files it names.
    output_schema: { type: object, required: [files], properties: { files: { type: array, items: { type: string } } } }
  count:
    agent_type: explorer
    for_each: scan.files
    prompt: Read the file {{item}} and tell me how many apples that barn holds.
  report:
    agent_type: explorer
    needs: [count]
    prompt: Say in one sentence how many apples each barn holds.
