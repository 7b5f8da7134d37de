/* Keeps blocks as the slices of exchanges, which are read by address and never claimed. */
#include "postgres.h"

#include "query/agg/bag_store.h"

/* In place of a writer's number. */
#define OWN_EXCHANGE (-1)

StaticAssertDecl(sizeof(SliceAddress) == sizeof(BlockLink), "a link is an address");

static void *append(BlockStore *blocks, Size bytes, BlockLink *link)
{
    BagStore *store = (BagStore *)blocks;
    char *room = exchange_append(store->written, 0, bytes);
    SliceAddress address = exchange_last_address(store->written, 0);

    if (store->written == store->own)
        address.writer = OWN_EXCHANGE;
    memcpy(link, &address, sizeof(address));
    store->block_count++;
    return room;
}

static const void *read_block(BlockStore *blocks, BlockLink link)
{
    BagStore *store = (BagStore *)blocks;
    SliceAddress address;

    memcpy(&address, &link, sizeof(address));
    if (address.writer != OWN_EXCHANGE)
        return exchange_cursor_fetch(store->cursor, store->shared, address);
    address.writer = 0;
    exchange_seal(store->own);
    return exchange_cursor_fetch(store->cursor, store->own, address);
}

BagStore *bag_store_create(void)
{
    BagStore *store = palloc(sizeof(BagStore));

    *store = (BagStore){.blocks = {append, read_block},
                        .context = CurrentMemoryContext,
                        .cursor = exchange_cursor_create()};
    return store;
}

void bag_store_start(BagStore *store, const ExchangePort *port, Size memory_limit)
{
    MemoryContext caller = MemoryContextSwitchTo(store->context);

    bag_store_stop(store);
    store->own = exchange_open(NULL, port ? 0 : memory_limit);
    store->shared = port ? exchange_open(port, memory_limit) : NULL;
    store->written = port ? store->shared : store->own;
    store->block_count = 0;
    MemoryContextSwitchTo(caller);
}

Size bag_store_bytes(const BagStore *store)
{
    return exchange_memory_bytes(store->own) +
           (store->shared ? exchange_memory_bytes(store->shared) : 0);
}

void bag_store_limit(BagStore *store, Size memory_limit)
{
    Size elsewhere = bag_store_bytes(store) - exchange_memory_bytes(store->written);

    exchange_allow(store->written, memory_limit - Min(elsewhere, memory_limit));
}

void bag_store_seal(BagStore *store)
{
    if (store->shared)
        exchange_seal(store->shared);
    store->written = store->own;
}

void bag_store_connect(BagStore *store)
{
    exchange_connect(store->shared);
}

static uint64 close_exchange(Exchange **exchange)
{
    uint64 file_bytes = *exchange ? exchange_file_bytes(*exchange) : 0;

    if (*exchange)
        exchange_close(*exchange);
    *exchange = NULL;
    return file_bytes;
}

uint64 bag_store_stop(BagStore *store)
{
    return close_exchange(&store->shared) + close_exchange(&store->own);
}
