#include "proxy/net/socket.hh"

#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <linux/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <system_error>
#include <tuple>

#include "proxy/net/dialer.hh"

namespace weir::proxy {
namespace {

/// After so many reads, a socket lets the others have their turn.
constexpr int reads_per_round = 4;
constexpr size_t min_read_size = 16 << 10;
/// A smaller rest of a body is cheaper to copy than to splice.
constexpr uint64_t min_splice_size = 16 << 10;
/// The first read after a spliced body takes only this much, since another such body is likely.
constexpr size_t head_read_size = 2 << 10;
constexpr Time max_unwatched_time = 100 * millisecond;
constexpr size_t many_blocked_sockets = 16;
constexpr int low_mark = 64 << 10;
/// While a socket is paced, it holds about 25 ms of unsent bytes.
constexpr uint64_t portions_per_second = 40;
constexpr size_t min_portion = 4 << 10;
constexpr Time linger_time = 5 * second;
constexpr Time max_reset_delay = 60 * second;
constexpr unsigned checks_per_stall = 4;

bool must_wait() {
    return errno == EAGAIN || errno == EINTR;
}

/// Makes one call for as many bytes as it can take, and sets `wanted` to their number.
ssize_t send_front(int socket, const Slices &bytes, int flags, size_t &wanted) {
    wanted = bytes.size();
    if (bytes.front().size() == wanted)
        return send(socket, bytes.front().data(), wanted, flags);
    // Small parts are copied more cheaply here than gathered by the kernel.
    if (std::array<char, 4096> joined; wanted <= joined.size()) {
        bytes.copy_to(joined.data(), wanted);
        return send(socket, joined.data(), wanted, flags);
    }
    std::array<iovec, 256> parts;
    msghdr message{};
    message.msg_iov = parts.data();
    wanted = 0;
    for (const Slice *slice = bytes.begin();
         slice != bytes.end() && message.msg_iovlen < parts.size(); wanted += slice++->size)
        parts[message.msg_iovlen++] = {const_cast<char *>(slice->text().data()), slice->size};
    return sendmsg(socket, &message, flags | (wanted < bytes.size() ? MSG_MORE : 0));
}

} // namespace

Socket::Socket(Loop &loop, File file, Origin origin)
    : _loop(loop), _file(std::move(file)),
      _state(origin == Origin::connecting ? State::connecting : State::open), _origin(origin),
      _is_accepted(origin == Origin::accepted || origin == Origin::handed_over) {
    active_at = loop.now();
    _is_readable = _is_accepted;
    if (_is_accepted)
        loop.defer(*this);
    else
        watch(origin == Origin::connecting);
}

void Socket::watch(bool needs_output) {
    const uint32_t events =
        EPOLLIN | EPOLLRDHUP | EPOLLPRI | EPOLLET | (needs_output ? uint32_t{EPOLLOUT} : 0);
    try {
        if (!_is_watched)
            _loop.watch(_file.get(), events, *this);
        else if (needs_output && !_is_output_watched)
            _loop.change_watch(_file.get(), events);
    } catch (const std::system_error &error) {
        return fail(error.code().value());
    }
    _is_watched = true;
    _is_output_watched |= needs_output;
}

/// A client that sends one request and no more needs no watch, unless its reply takes long.
void Socket::watch_if_needed() {
    if (_is_watched || _state == State::closed)
        return;
    if (!session || !session->has_all_input())
        watch(false);
    else if (!watchdog().timer.is_set())
        _watchdog->timer.set_after(max_unwatched_time);
}

Socket::Watchdog &Socket::watchdog() {
    if (!_watchdog)
        _watchdog.reset(new Watchdog{{_loop, [this] { check_progress(); }}});
    return *_watchdog;
}

Socket::~Socket() {
    set_blocked(false);
    if (_file)
        let_go();
}

void Socket::start_tls(std::unique_ptr<TlsLayer> layer) {
    _tls = std::move(layer);
    _tls->received.take_from(input);
    _tls->sending.take_from(output);
    if (!_tls->received.empty())
        take_input();
}

uint32_t Socket::read_ahead(uint32_t events) {
    if ((events & ~EPOLLOUT) != EPOLLIN || _state != State::open || !_is_reading || _is_bulk ||
        _reads_until_empty || !_loop.may_read())
        return events;
    _is_readable = read_once();
    return events & ~EPOLLIN;
}

void Socket::show_input() {
    if (std::exchange(_has_unseen_input, false) && _state == State::open)
        take_input();
}

void Socket::on_events(uint32_t events) {
    if (_state == State::connecting)
        finish_connecting(events);
    if (_state == State::connecting || _state == State::closed)
        return;
    _reads_until_empty |= (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR | EPOLLPRI)) != 0;
    _is_readable |= (events & EPOLLIN) != 0 || _reads_until_empty;
    _has_hung_up |= _origin == Origin::paired && (events & EPOLLHUP) != 0;
    if ((events & EPOLLOUT) != 0 && _is_blocked) {
        set_blocked(false);
        _watchdog->quiet_checks = 0;
        flush();
    }
    read();
    // What a server sent before its reset is still wanted, but a client that has gone needs nothing.
    if ((events & EPOLLERR) != 0 && (_is_accepted || _has_input_ended))
        fail(ECONNRESET);
    else if (_has_hung_up && _has_input_ended)
        fail(0);
}

void Socket::finish_connecting(uint32_t events) {
    int error = 0;
    if (socklen_t size = sizeof error; (events & (EPOLLERR | EPOLLHUP)) != 0)
        getsockopt(_file.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0)
        return fail(error);
    if ((events & EPOLLOUT) == 0)
        return;
    _state = State::open;
    active_at = _loop.now();
    flush();
    if (_tls)
        take_input();
    else
        receiver->on_connected();
}

void Socket::run_deferred() {
    if (_state != State::closed && _wants_write)
        write();
    if (_state == State::closed)
        return finish();
    if (_read_at != _loop.now())
        read();
    else if (_is_readable && _is_reading && !_has_input_ended)
        _loop.defer_to_next_round(*this);
    watch_if_needed();
}

void Socket::set_reading(bool is_reading) {
    if (_state > State::open || std::exchange(_is_reading, is_reading) == is_reading)
        return;
    if (is_reading && _is_readable)
        _loop.defer_to_next_round(*this);
}

void Socket::read() {
    const auto may_read = [&] {
        return _is_readable && _is_reading && !_has_input_ended && _state != State::closed;
    };
    show_input();
    for (int reads = 0; may_read(); ++reads) {
        _read_at = _loop.now();
        if (reads == reads_per_round || !_loop.may_read()) {
            _loop.defer_to_next_round(*this);
            break;
        }
        if (!_is_bulk || !splice_once())
            _is_readable = read_once();
        show_input();
    }
    input.compact();
}

/// Returns whether the socket may hold more. `show_input` must follow.
bool Socket::read_once() {
    const Slices::Room room = Slices::room(min_read_size);
    const size_t wanted =
        _expects_splice ? head_read_size : std::min(room.size, memory::high_water());
    const ssize_t size = recv(_file.get(), room.bytes, wanted, 0);
    if (size < 0 && !must_wait())
        fail(errno);
    else if (size == 0 && _error != 0)
        fail(_error);
    else if (size == 0)
        end_input();
    if (size <= 0)
        return false;

    _expects_splice = false;
    _is_bulk = static_cast<size_t>(size) == wanted;
    if (_state == State::open) {
        active_at = _loop.now();
        (_tls ? _tls->received : input).commit(size);
        _has_unseen_input = true;
    }
    return static_cast<size_t>(size) == wanted || _reads_until_empty;
}

void Socket::take_input() {
    if (!_tls)
        return receiver->on_input();
    const bool was_established = _tls->is_established();
    const size_t old_size = input.size();
    const TlsLayer::Result result = _tls->decrypt(input);
    if (result == TlsLayer::Result::failed) {
        send(_tls->sending, true);
        return fail(EPROTO);
    }
    // A peer could otherwise pile up answers to its key updates without reading them.
    if (_tls->sending.size() > mebibyte)
        return fail(ENOBUFS);
    if (!_tls->sending.empty() || !was_established)
        flush();
    if (!was_established && _tls->is_established() && !_is_accepted)
        receiver->on_connected();
    if (input.size() != old_size)
        receiver->on_input();
    _has_tls_ended = result == TlsLayer::Result::ended;
    if (_has_tls_ended)
        end_input();
}

void Socket::end_input() {
    _has_input_ended = true;
    if (_state == State::open)
        receiver->on_input_end();
    else if (_state == State::lingering)
        fail(0);
}

/// Has the kernel move bytes to another socket. Returns false if they must be read instead.
bool Socket::splice_once() {
    if (_tls || _state != State::open || !input.empty() || memory::used() > memory::cap() / 2)
        return false;
    const Receiver::Bypass bypass = receiver->bypass();
    auto *target = dynamic_cast<Socket *>(bypass.target);
    if (!target || bypass.size < min_splice_size || target->_tls || target->_state != State::open ||
        target->_is_blocked || target->_error != 0 || !_loop.pipe())
        return false;

    // A client that has never had to be waited for is likely to take a larger piece as well.
    const auto &[from_pipe, to_pipe] = *_loop.pipe();
    const bool is_fast = target->_is_accepted && !target->_is_output_watched &&
                         target->_has_taken_splice && !target->_has_low_mark;
    const ssize_t size =
        splice(_file.get(), nullptr, to_pipe.get(), nullptr,
               std::min<uint64_t>(bypass.size, memory::high_water() * (is_fast ? 4 : 1)),
               SPLICE_F_NONBLOCK);
    if (size < 0 && must_wait())
        _is_readable = _reads_until_empty;
    else if (size < 0)
        fail(errno);
    if (size <= 0)
        return !_is_readable;
    target->limit_kernel_queue();
    _expects_splice = target->_has_taken_splice = true;
    const ssize_t sent = target->send(target->output, true)
                             ? splice(from_pipe.get(), nullptr, target->_file.get(), nullptr, size,
                                      SPLICE_F_NONBLOCK)
                             : 0;
    // What the target did not take joins its queue, so that one pipe serves the whole thread.
    for (ssize_t rest = size - std::max<ssize_t>(sent, 0); rest > 0;) {
        const Slices::Room room = Slices::room(min_read_size);
        const ssize_t count = ::read(from_pipe.get(), room.bytes, room.size);
        if (count <= 0)
            throw std::system_error(errno, std::generic_category(), "cannot empty a pipe");
        target->output.commit(count);
        target->flush();
        rest -= count;
    }
    active_at = target->active_at = _loop.now();
    receiver->on_bypassed(size);
    return true;
}

void Socket::flush() {
    _wants_write = true;
    if (_state != State::connecting)
        _loop.defer(*this);
}

void Socket::write() {
    if (is_paced())
        adjust_portion();
    if (_state == State::open)
        receiver->before_write();
    _wants_write = false;
    bool is_written = !_is_blocked && _state != State::closed && !holds_back();
    if (is_written && !_tls)
        is_written = send(output, _wants_end && !ends_abortively());
    while (is_written && _tls) {
        if (!_tls->encrypt(output))
            return fail(EPROTO);
        if (output.empty() && _wants_end && !_has_output_ended)
            _tls->end();
        is_written = send(_tls->sending, _wants_end && output.empty());
        if (output.empty() || !_tls->is_established())
            break;
    }
    if (backlog() != 0) {
        output.compact();
        if (_tls)
            _tls->sending.compact();
    } else if (_wants_end && _state != State::closed) {
        finish_output();
    }
    if (_state == State::open && backlog() < high_water() / 4)
        receiver->on_drained();
}

/// Returns whether all was written. With `has_more`, the bytes may share a segment with what follows
/// at once, such as the FIN.
bool Socket::send(Slices &bytes, bool has_more) {
    while (!bytes.empty() && _error == 0) {
        before_send();
        if (bytes.size() >= min_splice_size)
            limit_kernel_queue();
        size_t wanted = 0;
        // Without MSG_EOR the kernel would add up to 64 KB to its last buffer, whatever the low mark.
        const int flags = MSG_NOSIGNAL | (has_more ? MSG_MORE : 0) | (is_paced() ? MSG_EOR : 0);
        const ssize_t size = send_front(_file.get(), bytes, flags, wanted);
        if (size < 0 && !must_wait()) {
            _error = errno;
            break;
        }
        if (size > 0) {
            active_at = _loop.now();
            if (_pacing)
                _pacing->meter.add_written(size);
            bytes.drop(size);
        }
        if (size != static_cast<ssize_t>(wanted)) {
            on_blocked();
            return false;
        }
    }
    if (_error == 0)
        return true;
    // A server may answer and close before it has read the whole request. Its answer is still read.
    bytes.clear();
    output.clear();
    _is_readable = _reads_until_empty = true;
    if (_is_accepted || _has_input_ended || _state != State::open)
        fail(_error);
    else
        _loop.defer_to_next_round(*this);
    return false;
}

void Socket::set_blocked(bool is_blocked) {
    _loop.blocked_sockets += is_blocked;
    _loop.blocked_sockets -= std::exchange(_is_blocked, is_blocked);
}

/// The kernel would take megabytes for each peer that does not read, and run short of memory for all
/// others. A low mark prevents that, but costs wake-ups, so it is set only when there are many.
void Socket::limit_kernel_queue() {
    if (_loop.blocked_sockets >= many_blocked_sockets && !is_paced() && !_has_low_mark)
        set_low_mark(low_mark);
}

/// The kernel takes more only while it holds fewer unsent bytes than this. 0 is its default.
void Socket::set_low_mark(size_t size) {
    _has_low_mark = size != 0;
    set_option(tcp_socket(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, static_cast<int>(size));
}

const Path &Socket::path() {
    if (!_pacing)
        _pacing.reset(new Pacing{{_loop, [this] { flush(); }}});
    if (std::exchange(_pacing->measured_at, _loop.now()) != _loop.now())
        _pacing->meter.measure(tcp_socket());
    _pacing->path = _pacing->meter.path();
    _pacing->path.unsent += backlog();
    return _pacing->path;
}

void Socket::begin_pacing() {
    path();
    if (_pacing->users++ == 0)
        set_low_mark((_pacing->portion = wanted_portion()) / 2);
}

void Socket::end_pacing() {
    if (--_pacing->users == 0 && _state == State::open)
        set_low_mark(0);
}

size_t Socket::wanted_portion() {
    const Path &now = path();
    return std::clamp<size_t>(now.rate / portions_per_second,
                              now.is_saturated ? min_portion : 2 * min_portion,
                              memory::high_water());
}

/// Small changes are not worth a call to the kernel.
void Socket::adjust_portion() {
    if (const size_t wanted = wanted_portion();
        wanted > portion() / 2 * 3 || wanted < portion() / 3 * 2)
        set_low_mark((_pacing->portion = wanted) / 2);
}

bool Socket::holds_back() {
    const Time delay = is_paced() && backlog() != 0 ? _pacing->meter.time_to_hold_back() : 0;
    if (delay != 0 && !_pacing->hold_timer.is_set())
        _pacing->hold_timer.set_after(delay);
    return delay != 0;
}

void Socket::on_blocked() {
    set_blocked(true);
    watch(true);
    if (!watchdog().timer.is_set())
        _watchdog->timer.set_after(stall_timeout() / checks_per_stall);
}

/// The kernel wakes a writer only when much of its buffer is free, which takes a slow reader a long
/// time. So progress is judged by what the kernel still holds.
void Socket::check_progress() {
    if (_state == State::lingering)
        return fail(0);
    if (_state == State::resetting)
        return reset_once_delivered();
    watch(false);
    if (!_is_blocked)
        return;
    int unread = 0;
    ioctl(_file.get(), SIOCOUTQ, &unread);
    if (std::exchange(_watchdog->unread, unread) != static_cast<uint64_t>(unread)) {
        _watchdog->quiet_checks = 0;
        active_at = _loop.now();
    } else if (++_watchdog->quiet_checks >= checks_per_stall && (_is_accepted || is_closing())) {
        on_stall();
        return reset();
    }
    _watchdog->timer.set_after(stall_timeout() / checks_per_stall);
}

void Socket::reset_once_delivered() {
    int unacknowledged = 0;
    ioctl(_file.get(), SIOCOUTQ, &unacknowledged);
    const Time waited = _loop.now() - active_at;
    if (unacknowledged == 0 || waited > max_reset_delay)
        return reset();
    _state = State::resetting;
    watchdog().timer.set_after(std::clamp(waited / 4, millisecond, second));
}

void Socket::end_output() {
    _wants_end = true;
    flush();
}

void Socket::finish_output() {
    const bool is_over = _state == State::closing && (!_lingers || _has_input_ended);
    if (_state == State::lingering || _state == State::resetting)
        return;
    if (!_has_output_ended && ends_abortively())
        return reset_once_delivered();
    if (is_over)
        return fail(0);
    if (!std::exchange(_has_output_ended, true))
        shutdown(_file.get(), SHUT_WR);
    if (_state != State::closing)
        return;
    _state = State::lingering;
    watch(false);
    watchdog().timer.set_after(linger_time);
}

void Socket::close(bool lingers) {
    if (_state == State::connecting || (_tls && !_tls->is_established()))
        return fail(0);
    if (_state != State::open)
        return;
    set_reading(true);
    _state = State::closing;
    _lingers = lingers || !input.empty();
    input.clear();
    end_output();
}

void Socket::reset() {
    if (_state == State::closed)
        return;
    _is_reset = true;
    const linger at_once{1, 0};
    setsockopt(_file.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    fail(0);
}

void Socket::fail(int error) {
    if (std::exchange(_state, State::closed) == State::closed)
        return;
    _error = error;
    _loop.defer(*this);
}

/// The descriptor is closed only now, so that no event of this round can name its successor.
void Socket::finish() {
    if (!_file)
        return;
    before_close();
    let_go();
    if (_watchdog)
        _watchdog->timer.cancel();
    receiver->on_closed();
    on_gone();
}

/// Closing a descriptor ends neither the watch nor the connection while another process has a copy.
void Socket::let_go() {
    const bool is_shared = _origin == Origin::handed_over || _origin == Origin::paired;
    if (_is_watched)
        is_shared ? _loop.unwatch(_file.get()) : _loop.forget(_file.get());
    if (const sockaddr nowhere{AF_UNSPEC, {}}; _origin == Origin::handed_over && _is_reset)
        std::ignore = connect(_file.get(), &nowhere, sizeof nowhere);
    else if (_origin == Origin::handed_over && !_has_output_ended)
        shutdown(_file.get(), SHUT_WR);
    _file = File();
}

size_t Socket::memory() const {
    return input.size() + backlog() + (_tls ? TlsLayer::state_size : 0);
}

std::string_view Socket::negotiated_protocol() const {
    return _tls ? _tls->negotiated_protocol() : std::string_view();
}

bool Socket::has_failed_handshake() const {
    return _tls && !_tls->is_established() && !_tls->failure().empty();
}

std::string Socket::failure() const {
    return _tls && !_tls->failure().empty() ? _tls->failure()
                                            : std::generic_category().message(_error);
}

} // namespace weir::proxy
