variants: {terse: {system: Be brief.}, warm: {system: Be warm.}}
cases: {file: tickets.jsonl}
