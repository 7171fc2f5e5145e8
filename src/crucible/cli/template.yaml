
rounds: 1                   # rounds of hardening after round 0
review_minutes: 5           # what a person takes over one item in review

red:
  quota: 30                 # attacks by search for each tactic
  probes: 6                 # white-box tries against a copy of the verifier, for each attack
  model_quota: 2            # attempts by the red model for each tactic, if there is one

# With no model, red and blue work by search alone, and there is no judge.
# models:
#   default: anthropic:claude-sonnet-4-6   # plays red, blue and the judge
#   red: {name: "openai:qwen3", base_url: "http://localhost:8080/v1"}
# budget: {dollars: 5, calls: 2000, concurrency: 4}
