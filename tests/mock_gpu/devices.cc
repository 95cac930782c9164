// Devices of type "GPU" that live in host memory, as a plug-in for TensorFlow's GPU build.
//
// TensorFlow places ops by its real registry of GPU kernels, copies tensors between devices, and
// checks collectives as it does on GPUs. Only the arithmetic is the CPU kernel's.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <unordered_map>

#include "tensorflow/c/experimental/stream_executor/stream_executor.h"
#include "tensorflow/core/framework/kernel_def.pb.h"
#include "tensorflow/core/framework/op_kernel.h"

namespace tensorflow {
void* GlobalKernelRegistry();
}

namespace {
using namespace tensorflow;
using Factory = kernel_factory::OpKernelFactory;
using Gpu = const SP_Device*;
using Platform = const SP_Platform*;
using Memory = SP_DeviceMemoryBase;
using Outcome = TF_Status*;

// These two have the layout of private structs in op_kernel.cc of TensorFlow 2.22.
struct Registration {
  KernelDef def;
  std::string class_name;
  std::shared_ptr<Factory> factory;
};
struct Registry {
  mutex lock;
  std::unordered_multimap<std::string, Registration> kernels;
};

// Makes the CPU's kernel in place of a GPU's, if the CPU has one.
struct CpuFactory : Factory {
  explicit CpuFactory(std::shared_ptr<Factory> replaced) : replaced(replaced) {}
  OpKernel* Create(OpKernelConstruction* node) override {
    const KernelDef* def = nullptr;
    if (!FindKernelDef(DeviceType("CPU"), node->def(), &def, nullptr).ok()) {
      return replaced->Create(node);
    }
    return reinterpret_cast<const Registration*>(def)->factory->Create(node);
  }
  std::shared_ptr<Factory> replaced;
};

bool NeedsCuda(const KernelDef& def) {
  const std::string& op = def.op();
  if (def.device_type() == "GPU") return op != "Const";
  return def.device_type() == "DEFAULT" &&
         (op.rfind("TensorList", 0) == 0 || op.rfind("Assign", 0) == 0 || op == "ReadVariableOp");
}

enum Direction { kToHost, kToDevice, kBetweenDevices, kDirections };
std::atomic<long> copies[kDirections], bytes[kDirections];

void Copy(Direction direction, void* to, const void* from, uint64_t size) {
  copies[direction] += 1;
  bytes[direction] += size;
  memcpy(to, from, size);
}

void* Allocate(uint64_t size) { return aligned_alloc(256, (size + 255) / 256 * 256); }

// Fits any callback that returns nothing.
constexpr auto kNothing = [](auto...) {};

void AddMemory(SP_StreamExecutor* e) {
  e->allocate = [](Gpu, uint64_t size, int64_t, Memory* memory) {
    memory->struct_size = SP_DEVICE_MEMORY_BASE_STRUCT_SIZE;
    memory->opaque = Allocate(size);
    memory->size = size;
  };
  e->deallocate = [](Gpu, Memory* memory) { free(memory->opaque); };
  e->host_memory_allocate = [](Gpu, uint64_t size) { return Allocate(size); };
  e->host_memory_deallocate = [](Gpu, void* memory) { free(memory); };
  e->get_allocator_stats = [](Gpu, SP_AllocatorStats*) -> TF_Bool { return false; };
  e->device_memory_usage = [](Gpu, int64_t* unused, int64_t* total) -> TF_Bool {
    *unused = *total = 4L << 30;
    return true;
  };
  e->mem_zero = [](Gpu, SP_Stream, Memory* memory, uint64_t size, Outcome) {
    memset(memory->opaque, 0, size);
  };
  e->memset = [](Gpu, SP_Stream, Memory* memory, uint8_t value, uint64_t size, Outcome) {
    memset(memory->opaque, value, size);
  };
  e->memset32 = [](Gpu, SP_Stream, Memory* memory, uint32_t value, uint64_t size, Outcome) {
    std::fill_n(static_cast<uint32_t*>(memory->opaque), size / 4, value);
  };
}

void AddCopies(SP_StreamExecutor* e) {
  e->memcpy_dtoh = [](Gpu, SP_Stream, void* to, const Memory* from, uint64_t size, Outcome) {
    Copy(kToHost, to, from->opaque, size);
  };
  e->memcpy_htod = [](Gpu, SP_Stream, Memory* to, const void* from, uint64_t size, Outcome) {
    Copy(kToDevice, to->opaque, from, size);
  };
  e->memcpy_dtod = [](Gpu, SP_Stream, Memory* to, const Memory* from, uint64_t size, Outcome) {
    Copy(kBetweenDevices, to->opaque, from->opaque, size);
  };
  e->sync_memcpy_dtoh = [](Gpu, void* to, const Memory* from, uint64_t size, Outcome) {
    Copy(kToHost, to, from->opaque, size);
  };
  e->sync_memcpy_htod = [](Gpu, Memory* to, const void* from, uint64_t size, Outcome) {
    Copy(kToDevice, to->opaque, from, size);
  };
  e->sync_memcpy_dtod = [](Gpu, Memory* to, const Memory* from, uint64_t size, Outcome) {
    Copy(kBetweenDevices, to->opaque, from->opaque, size);
  };
}

// All work is done by the time that it is queued, so there is never anything to wait for.
void AddStreams(SP_StreamExecutor* e) {
  e->create_stream = [](Gpu, SP_Stream* stream, Outcome) { *stream = SP_Stream(malloc(1)); };
  e->create_event = [](Gpu, SP_Event* event, Outcome) { *event = SP_Event(malloc(1)); };
  e->destroy_event = [](Gpu, SP_Event event) { free(event); };
  e->get_event_status = [](Gpu, SP_Event) { return SE_EVENT_COMPLETE; };
  e->host_callback = [](Gpu, SP_Stream, SE_StatusCallbackFn call, void* argument) -> TF_Bool {
    TF_Status* status = TF_NewStatus();
    call(argument, status);
    TF_DeleteStatus(status);
    return true;
  };
  e->destroy_stream = kNothing;
  e->create_stream_dependency = kNothing;
  e->get_stream_status = kNothing;
  e->record_event = kNothing;
  e->wait_for_event = kNothing;
  e->create_timer = kNothing;
  e->destroy_timer = kNothing;
  e->start_timer = kNothing;
  e->stop_timer = kNothing;
  e->block_host_for_event = kNothing;
  e->block_host_until_done = kNothing;
  e->synchronize_all_activity = kNothing;
}
}  // namespace

// How many copies there have been in a `Direction`, and of how many bytes.
extern "C" long mock_copies(int direction) { return copies[direction]; }
extern "C" long mock_bytes(int direction) { return bytes[direction]; }

// Returns how many kernels now compute on the CPU.
extern "C" int mock_swap_kernels() {
  int swapped = 0;
  for (auto& [key, kernel] : static_cast<Registry*>(GlobalKernelRegistry())->kernels) {
    if (!NeedsCuda(kernel.def)) continue;
    kernel.factory = std::make_shared<CpuFactory>(kernel.factory);
    ++swapped;
  }
  return swapped;
}

extern "C" void SE_InitPlugin(SE_PlatformRegistrationParams* plugin, TF_Status*) {
  plugin->platform->struct_size = SP_PLATFORM_STRUCT_SIZE;
  plugin->platform->name = "MOCK";
  plugin->platform->type = "GPU";
  plugin->platform->use_bfc_allocator = true;
  plugin->platform->force_memory_growth = true;
  plugin->destroy_platform = kNothing;
  plugin->destroy_platform_fns = kNothing;

  SP_PlatformFns* f = plugin->platform_fns;
  f->struct_size = SP_PLATFORM_FNS_STRUCT_SIZE;
  f->get_device_count = [](Platform, int* count, Outcome) {
    const char* asked = getenv("MOCK_GPUS");
    *count = asked ? atoi(asked) : 1;
  };
  f->create_device = [](Platform, SE_CreateDeviceParams* made, Outcome) {
    made->device->struct_size = SP_DEVICE_STRUCT_SIZE;
    made->device->ordinal = made->ordinal;
    made->device->device_handle = malloc(1);
    made->device->hardware_name = "mock";
    made->device->device_vendor = "none";
    made->device->pci_bus_id = "0";
  };
  f->create_device_fns = [](Platform, SE_CreateDeviceFnsParams* made, Outcome) {
    made->device_fns->struct_size = SP_DEVICE_FNS_STRUCT_SIZE;
    made->device_fns->get_numa_node = [](Gpu) { return 0; };
  };
  f->create_timer_fns = [](Platform, SP_TimerFns* timers, Outcome) {
    timers->struct_size = SP_TIMER_FNS_STRUCT_SIZE;
    timers->nanoseconds = [](SP_Timer) { return uint64_t{0}; };
  };
  f->create_stream_executor = [](Platform, SE_CreateStreamExecutorParams* made, Outcome) {
    made->stream_executor->struct_size = SP_STREAMEXECUTOR_STRUCT_SIZE;
    AddMemory(made->stream_executor);
    AddCopies(made->stream_executor);
    AddStreams(made->stream_executor);
  };
  f->destroy_device = kNothing;
  f->destroy_device_fns = kNothing;
  f->destroy_timer_fns = kNothing;
  f->destroy_stream_executor = kNothing;
}
