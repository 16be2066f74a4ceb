unplug_library(unplug_oracle FOLDERS . LINKS unplug_faults unplug_format PkgConfig::isal)
