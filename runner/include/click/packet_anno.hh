#pragma once
// Where Click's standard annotations lie among a packet's annotation bytes.

#define DST_IP_ANNO_OFFSET 0

#define PAINT_ANNO_OFFSET 17
#define PAINT_ANNO(p) ((p)->anno_u8(PAINT_ANNO_OFFSET))
#define SET_PAINT_ANNO(p, value) ((p)->set_anno_u8(PAINT_ANNO_OFFSET, (value)))

#define AGGREGATE_ANNO_OFFSET 20
#define AGGREGATE_ANNO(p) ((p)->anno_u32(AGGREGATE_ANNO_OFFSET))
#define SET_AGGREGATE_ANNO(p, value) ((p)->set_anno_u32(AGGREGATE_ANNO_OFFSET, (value)))

#define BATCH_COUNT_ANNO_OFFSET 24
#define BATCH_COUNT_ANNO(p) ((p)->anno_u16(BATCH_COUNT_ANNO_OFFSET))
#define SET_BATCH_COUNT_ANNO(p, value) ((p)->set_anno_u16(BATCH_COUNT_ANNO_OFFSET, (value)))

#define EXTRA_PACKETS_ANNO_OFFSET 26

#define EXTRA_LENGTH_ANNO_OFFSET 28
#define EXTRA_LENGTH_ANNO(p) ((p)->anno_u32(EXTRA_LENGTH_ANNO_OFFSET))
#define SET_EXTRA_LENGTH_ANNO(p, value) ((p)->set_anno_u32(EXTRA_LENGTH_ANNO_OFFSET, (value)))
