target_sources(centroda PRIVATE
  remote_batch.cpp
  remote_rows.cpp
  remote_survey.cpp
  shard.cpp
)
