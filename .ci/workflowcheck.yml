# What workflowcheck takes for non-deterministic, and is not.
decls:
  # These reach goroutines and maps only through reflection's caches and the allocator. What they produce
  # depends on their input alone: maps are written in the order of their keys.
  encoding/json.Marshal: false
  encoding/json.Unmarshal: false
  (*encoding/json.Decoder).Decode: false
