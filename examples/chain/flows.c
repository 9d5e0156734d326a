/* A function behind a ToSnort, in C: prints each flow when it ends, and counts the packets.
 *   cc flows.c $(pkg-config --cflags --libs weir-chain) -o flows && ./flows next.sock */
#include <inttypes.h>
#include <stdio.h>
#include <weir/chain.h>

int main(int argc, char **argv) {
    struct weir_chain *chain = argc == 2 ? weir_chain_open(argv[1], WEIR_ONCE) : NULL;
    if (!chain) {
        fputs("usage: flows SOCKET\n", stderr);
        return 2;
    }

    uint64_t packets = 0;
    struct weir_message message;
    enum weir_result result;
    do {
        result = weir_chain_receive(chain, &message, -1);
        if (result == WEIR_PACKET)
            ++packets;
        else if (result == WEIR_FLOW_END)
            printf("%" PRIu64 " %s %s\n", message.flow_id, message.reason, message.application);
    } while (result != WEIR_GRAPH_END && result != WEIR_ERROR);

    if (result == WEIR_ERROR)
        fprintf(stderr, "flows: %s\n", weir_chain_error(chain));
    printf("%" PRIu64 " packets\n", packets);
    weir_chain_close(chain);
    return result == WEIR_ERROR;
}
