unplug_library(unplug_oracle HOT FOLDERS . LINKS unplug_faults unplug_format PkgConfig::isal)
