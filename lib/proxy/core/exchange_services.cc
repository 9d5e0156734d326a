// What an exchange offers its stages: memory, addresses, timers and other threads.
#include <fmt/format.h>

#include "proxy/core/client.hh"
#include "proxy/core/memory.hh"
#include "proxy/core/offload.hh"
#include "weir/exchange.hh"

namespace weir::proxy {
namespace {

/// A stage may wait for this many timers, calls and jobs at once, such as one for each server.
constexpr size_t max_pending = 4096;

class StageTimer final : public Pending {
  public:
    StageTimer(Exchange &x, Time delay)
        : _timer(x.client().lane.scheduler, [this, &x] { x.complete(*this); }) {
        _timer.set_after(delay);
    }
    void cancel() override { _timer.cancel(); }
    bool is_timer() const override { return true; }

  private:
    Timer _timer;
};

/// Lets another thread end a wait. Its message names the wait through a pointer that only the
/// exchange's own thread reads, and that is null once the exchange no longer waits.
class RemoteWait final : public Pending {
  public:
    explicit RemoteWait(Exchange &x) : _exchange(x) {}
    ~RemoteWait() override { *_self = nullptr; }
    void cancel() override { *_self = nullptr; }

    /// The function that ends the wait, with the step to run first.
    auto sender() const {
        return [self = _self, mailbox = std::weak_ptr(_exchange.client().lane.scheduler.mailbox())](
                   std::function<void()> last_step) {
            if (const std::shared_ptr<Mailbox> open = mailbox.lock())
                open->post([self, last_step = std::move(last_step)] {
                    if (RemoteWait *wait = std::exchange(*self, nullptr))
                        wait->_exchange.complete(*wait, last_step);
                });
        };
    }

  private:
    Exchange &_exchange;
    std::shared_ptr<RemoteWait *> _self = std::make_shared<RemoteWait *>(this);
};

/// A stage's job and its outcome. Both are code of the stage, so it is destroyed after them.
struct OffloadedJob {
    std::shared_ptr<StageBase> stage;
    std::function<std::function<void()>()> work;
    std::function<void()> store_result{};
    std::exception_ptr fault{};
};

} // namespace

void *Exchange::Overflow::do_allocate(size_t bytes, size_t alignment) {
    void *address = std::pmr::new_delete_resource()->allocate(bytes, alignment);
    size += bytes;
    memory::add(bytes);
    return address;
}

void Exchange::Overflow::do_deallocate(void *address, size_t bytes, size_t alignment) {
    memory::add(-static_cast<int64_t>(bytes));
    std::pmr::new_delete_resource()->deallocate(address, bytes, alignment);
}

Exchange::Exchange(Client &client, Requester &requester, const Protocol &protocol)
    : _client(client), _requester(requester), _protocol(protocol) {
    memory::add(sizeof *this);
}

Exchange::~Exchange() {
    _pending.clear();
    for (const Object *object = _objects; object; object = object->previous)
        object->destroy(object->address);
    memory::add(-static_cast<int64_t>(sizeof *this));
}

size_t Exchange::memory() const {
    size_t size = sizeof *this + _overflow.size + (_responder ? _responder->request_memory() : 0);
    for (const Half &message : _halves)
        size += message.pending.size();
    for (const Hop &hop : _hops) {
        size += hop.queue ? hop.queue->waiting() : 0;
        for (const Held *held : hop.held)
            size += held ? held->bytes.size() : 0;
    }
    return size;
}

std::string_view Exchange::keep(std::string_view text) {
    auto *copy = static_cast<char *>(_arena.allocate(std::max<size_t>(text.size(), 1), 1));
    return {copy, text.copy(copy, text.size())};
}

void *Exchange::attachment(const std::type_info &type, std::shared_ptr<void> (*make)()) {
    if (void *found = _client.find(type))
        return found;
    return _client.attach(type, make(), _current < _hops.size() ? _hops[_current].stage : nullptr);
}

const Endpoint &Exchange::client_address() const {
    return _client.peer;
}

const Endpoint &Exchange::local_address() const {
    return _client.local;
}

bool Exchange::is_tls() const {
    return _client.is_tls;
}

void Exchange::want_body(Direction direction) {
    _hops[_current].wants_body[static_cast<size_t>(direction)] = true;
}

void Exchange::leave() {
    _hops[_current].has_left = true;
    _hops[_current].wants_body = {};
    if (Queue *queue = _hops[_current].queue) {
        queue->set_withheld(0);
        queue->unlock();
        queue->close();
    }
}

void Exchange::add(std::unique_ptr<Pending> work) {
    work->hop = _current;
    if (_pending.size() < max_pending)
        return _pending.push_back(std::move(work));
    work->cancel();
    _client.lane.scheduler.retire(std::move(work));
    throw std::length_error(fmt::format("it waits for more than {} things at once", max_pending));
}

void Exchange::set_timer(Time delay) {
    add(std::make_unique<StageTimer>(*this, delay));
}

std::function<void()> Exchange::waker() {
    auto wait = std::make_unique<RemoteWait>(*this);
    const auto send = wait->sender();
    add(std::move(wait));
    return [send] { send({}); };
}

void Exchange::offload(std::function<std::function<void()>()> work) {
    auto wait = std::make_unique<RemoteWait>(*this);
    const auto send = wait->sender();
    add(std::move(wait));
    auto job = std::make_shared<OffloadedJob>(OffloadedJob{_hops[_current].stage, std::move(work)});
    cpu_workers().add([send, job = std::move(job)]() mutable {
        try {
            job->store_result = job->work();
        } catch (...) {
            job->fault = std::current_exception();
        }
        send([job = std::move(job)] {
            if (job->fault)
                std::rethrow_exception(job->fault);
            job->store_result();
        });
    });
}

} // namespace weir::proxy
