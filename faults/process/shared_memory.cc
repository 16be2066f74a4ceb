#include "faults/process/shared_memory.h"

#include <sys/shm.h>

namespace unplug::faults {

void RemoveSharedMemoryOf(const std::set<pid_t>& processes, time_t since) {
  shm_info all{};
  const int last = shmctl(0, SHM_INFO, reinterpret_cast<shmid_ds*>(&all));
  for (int index = 0; index <= last; ++index) {
    shmid_ds segment{};
    const int id = shmctl(index, SHM_STAT, &segment);
    if (id >= 0 && segment.shm_nattch == 0 && processes.contains(segment.shm_cpid) &&
        segment.shm_ctime >= since)
      shmctl(id, IPC_RMID, nullptr);
  }
}

}  // namespace unplug::faults
