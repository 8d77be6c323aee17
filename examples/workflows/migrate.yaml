# yaml-language-server: $schema=../../schema/workflow.json
# covey flow run examples/workflows/migrate.yaml --input "change=Replace require with import" --input "match=require("
name: migrate
description: Makes one change in every file that needs it. A file's change is merged only if the tests pass with it.
inputs:
  change: # what to do to each file
  match: # text that marks a file as needing it
  dir: .
  test: npm test
nodes:
  files:
    # git grep exits with 1 where nothing matches.
    run: git grep -lF -e {{inputs.match}} -- {{inputs.dir}} || [ $? = 1 ]
    idempotent: true
  edit:
    for_each: files
    agent_type: worker
    prompt: |
      Make this change in {{item}}, and in no other file: {{inputs.change}}
      Keep its behaviour. Answer in one line, with anything that a person should look at.
    isolation: worktree
    merge: true
    check: sh -c {{inputs.test}}
    retries: 1
    token_budget: 300000
  test:
    needs: [edit]
    run: sh -c {{inputs.test}}
    idempotent: true
  report:
    needs: [edit, test]
    agent_type: explorer
    prompt: Write a pull request description for this migration, with the files to look at closely. It was to {{inputs.change}}
