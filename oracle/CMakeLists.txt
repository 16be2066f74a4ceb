unplug_library(unplug_oracle HOT DIRECTORIES . LINKS unplug_faults unplug_format PkgConfig::isal)
