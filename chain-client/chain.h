/* Lets any program be a function in a chain: it attaches to the socket of a ToSnort, and gets each
 * packet with what the graph knows of its flow. Link with `pkg-config --cflags --libs weir-chain`.
 * One thread at a time may use a chain. */
#ifndef WEIR_CHAIN_H
#define WEIR_CHAIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct weir_chain;

enum weir_option {
    WEIR_INLINE = 1, /* this program's verdicts stop and change packets */
    WEIR_ONCE = 2    /* end with the graph, and do not wait for another */
};

enum weir_result {
    WEIR_ERROR = -1,  /* see weir_chain_error */
    WEIR_TIMEOUT = 0, /* also after a signal */
    WEIR_PACKET,
    WEIR_FLOW_END,
    WEIR_GRAPH_END /* every flow is over. With WEIR_ONCE, nothing more will come */
};

enum weir_flag {
    WEIR_FROM_SERVER = 1,
    WEIR_FIRST = 2,  /* it started its flow */
    WEIR_LAST = 4,   /* it closed its connection */
    WEIR_CHECKED = 8 /* its headers and checksums are right; it needs ToSnort's METADATA checked */
};

enum weir_verdict { WEIR_PASS, WEIR_BLOCK, WEIR_REPLACE };

/* What it points to lasts until the next weir_chain_receive. */
struct weir_message {
    int64_t time;            /* in nanoseconds since 1970 */
    uint64_t flow_id;        /* as in the graph's logs; 0 outside any flow */
    uint32_t flow_number;    /* counts the flows from 1; 0 outside any flow */
    const char *application; /* such as "http"; empty if it is not known yet */

    /* For WEIR_PACKET. */
    uint8_t *frame; /* Ethernet. Write to it only with WEIR_INLINE */
    uint32_t length;
    uint32_t wire_length;
    unsigned flags;
    uint8_t paint;

    /* For WEIR_FLOW_END: "timeout", "forced", "shutdown", "tcp_reuse" or "reload". */
    const char *reason;
};

/* The graph need not be running yet. Returns NULL, with errno set, if the path is no name for a
 * socket or memory is short. */
struct weir_chain *weir_chain_open(const char *socket, unsigned options);

/* Waits up to `timeout_ms`, or for ever if that is negative. The previous packet passes, unless it
 * has had a verdict. */
enum weir_result weir_chain_receive(struct weir_chain *chain, struct weir_message *message,
                                    int timeout_ms);

/* Judges the latest packet. With WEIR_REPLACE, the frame has been edited in place and now has
 * `length` bytes, which cannot be more than before. */
void weir_chain_judge(struct weir_chain *chain, enum weir_verdict verdict, uint32_t length);

const char *weir_chain_error(const struct weir_chain *chain);

void weir_chain_close(struct weir_chain *chain);

#ifdef __cplusplus
}
#endif
#endif
