add_library(unplug_format INTERFACE)
target_link_libraries(unplug_format INTERFACE unplug_options)

unplug_library(unplug_engine HOT
  FOLDERS env storage wal buffer txn fsm vm heap index catalog table vacuum copy checkpoint
          recovery standby session
  LINKS unplug_format PkgConfig::isal Threads::Threads)

unplug_library(unplug_sql FOLDERS sql LINKS unplug_engine ${PG_QUERY_LIBRARY} PkgConfig::protobuf_c)

unplug_library(unplug_server FOLDERS server LINKS unplug_sql)
