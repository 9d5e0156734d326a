#include <click/config.h>
#include "tointerface.hh"
#include <net/if.h>
#include <netpacket/packet.h>
#include <unistd.h>
#include <cerrno>
#include <cstring>
#include "../base/support.hh"
CLICK_DECLS

int ToInterface::configure(Vector<String> &conf, ErrorHandler *errh) {
    return Args(conf, this, errh).read_mp("DEVNAME", _device).complete();
}

int ToInterface::initialize(ErrorHandler *errh) {
    if (get_passing_threads().weight() > 1)
        return errh->error("several threads feed it; give each its own ToInterface");
    sockaddr_ll address{};
    address.sll_family = AF_PACKET;
    address.sll_ifindex = static_cast<int>(if_nametoindex(_device.c_str()));
    if (address.sll_ifindex == 0)
        return errh->error("%s: no such interface", _device.c_str());
    // With protocol 0 it receives nothing.
    _socket = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (_socket < 0 || bind(_socket, reinterpret_cast<sockaddr *>(&address), sizeof address) != 0)
        return errh->error("%s: %s", _device.c_str(),
                           errno == EPERM ? "sending needs root or CAP_NET_RAW" : strerror(errno));
    return 0;
}

void ToInterface::cleanup(CleanupStage) {
    if (_socket >= 0)
        close(_socket);
}

void ToInterface::push(int port, Packet *packet) {
    push_batch(port, PacketBatch::make_from_packet(packet));
}

void ToInterface::push_batch(int, PacketBatch *batch) {
    constexpr unsigned slice_size = 64;
    mmsghdr messages[slice_size];
    iovec frames[slice_size];
    for (const Packet *packet = batch->first(); packet;) {
        unsigned count = 0;
        for (; packet && count < slice_size; packet = packet->next(), ++count) {
            frames[count] = {const_cast<unsigned char *>(packet->data()), packet->length()};
            messages[count] = {};
            messages[count].msg_hdr.msg_iov = &frames[count];
            messages[count].msg_hdr.msg_iovlen = 1;
        }
        send(messages, count);
    }
    batch->kill();
}

void ToInterface::send(mmsghdr *messages, unsigned count) {
    for (unsigned done = 0; done < count;) {
        // It stops at a packet that fails, and gives the reason only if that is the first.
        if (const int sent = sendmmsg(_socket, messages + done, count - done, 0); sent > 0) {
            _count += sent;
            done += sent;
            continue;
        }
        const int error = errno;
        if (_reported.insert(error).second)
            click_chatter("%s: %s: dropping packets: %s", name().c_str(), _device.c_str(),
                          strerror(error));
        ++_drops;
        ++done;
    }
}

void ToInterface::add_handlers() {
    weir::host::add_counter(*this, "count", _count);
    weir::host::add_counter(*this, "drops", _drops);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ToInterface)
