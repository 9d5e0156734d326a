"""TFTP (RFC 1350) on Weir's own UDP. docs/layer-tutorial.md explains each part."""

from weir_layers import (
    ANY_STATE,
    Assign,
    Bit,
    Callback,
    ConnectionOriented,
    Elif,
    Ends,
    If,
    Layout,
    Pred,
    PSMState,
    Receiver,
    Sequence,
    Stack,
    Text,
    builtin,
    packet,
)

PORT, BLOCK_SIZE = 69, 512
READ, WRITE, DATA, ACK, ERROR = range(1, 6)

tftp = ConnectionOriented()
tftp.doc = "A TFTP transfer, from its request to its last block."


class Tftp(Layout):
    opcode = Bit(16)


class Request(Layout):
    file = Text(tftp.available - 2, padded=True)


class Block(Layout):
    number = Bit(16)


class Error(Layout):
    code = Bit(16)
    message = Text(tftp.available - 4, padded=True)


is_request = (packet.destination_port == PORT) & Tftp.opcode.among(READ, WRITE)
is_data, is_error = Tftp.opcode == DATA, Tftp.opcode == ERROR
tftp.header = Tftp + (
    If(is_request)
    >> Request
    >> Elif(Tftp.opcode.among(DATA, ACK))
    >> Block
    >> Elif(is_error)
    >> Error
)

to_client = Receiver([packet.source, packet.destination, packet.destination_port], when=~is_request)
tftp.selector = [Ends(), to_client]
tftp.opens = is_request
tftp.app_proto = "tftp"


class Transfer(Layout):
    file = Text(128)
    is_upload = Bit(1)


tftp.perm = Transfer
tftp.prep = If(is_request) >> (
    to_client.names_sender([packet.destination, packet.source, packet.source_port])
    + Assign(Transfer.file, Request.file)
    + Assign(Transfer.is_upload, Tftp.opcode == WRITE)
)

is_last = is_data & (tftp.payload.size < BLOCK_SIZE)
tftp.seq = Sequence(
    data=tftp.payload,
    meta=(Block.number - 1) * BLOCK_SIZE,
    zero_based=True,
    when=is_data,
    ends=is_last,
)

asked, sending = PSMState("asked", start=True), PSMState("sending")
done, failed = PSMState("done", accept=True), PSMState("failed", accept=True)
tftp.psm.finish = (ANY_STATE >> done) + Pred(tftp.ordered(is_last))
tftp.psm.fail = ((asked | sending) >> failed) + Pred(is_error)
tftp.psm.send = (asked >> sending) + Pred(is_data)

tftp.event.request = If(is_request) >> Callback(Request)
tftp.event.failure = If(tftp.psm.fail) >> Callback(Error)

st = Stack()
st.tftp = tftp
between_high_ports = (packet.source_port >= 1024) & (packet.destination_port >= 1024)
st += (builtin.udp >> tftp) + Pred(packet.has_port(PORT) | between_high_ports)
