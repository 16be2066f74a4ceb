add_library(unplug_format INTERFACE)
target_link_libraries(unplug_format INTERFACE unplug_options)

unplug_library(unplug_engine HOT
  DIRECTORIES env storage wal buffer txn fsm vm heap index catalog table vacuum copy checkpoint
          recovery standby session
  LINKS unplug_format PkgConfig::isal Threads::Threads)
# So that a backtrace at --stop-at has the engine's lines.
target_compile_options(unplug_engine PRIVATE -g1)

unplug_library(unplug_sql DIRECTORIES sql LINKS unplug_engine ${PG_QUERY_LIBRARY} PkgConfig::protobuf_c)

unplug_library(unplug_server DIRECTORIES server LINKS unplug_sql)
