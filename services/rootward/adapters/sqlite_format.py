"""The tables of the embedded store."""

APPLICATION_ID = int.from_bytes(b"RwSt")

# A released migration is never edited: a change is a new one.
MIGRATIONS = [
    """
    CREATE TABLE batches (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        stream TEXT NOT NULL,
        kind TEXT NOT NULL,
        received_ns INTEGER NOT NULL,
        first_ns INTEGER NOT NULL,
        last_ns INTEGER NOT NULL,
        size INTEGER NOT NULL,  -- about its bytes, to compare with other batches
        first_log INTEGER,  -- logs: the numbers of its rows
        last_log INTEGER,
        trace_keys TEXT,    -- spans
        payload BLOB        -- spans and metrics: the Batch in Avro
    );
    CREATE INDEX batches_by_time ON batches (stream, kind, last_ns, first_ns);
    CREATE INDEX batches_by_arrival ON batches (received_ns, number, size);
    CREATE VIRTUAL TABLE trace_index USING fts5 (
        keys, content='', tokenize='ascii', detail=none, columnsize=0
    );

    CREATE TABLE logs (
        number INTEGER PRIMARY KEY,
        stream TEXT NOT NULL,
        time_ns INTEGER NOT NULL,
        service TEXT NOT NULL,
        body TEXT NOT NULL,
        level INTEGER NOT NULL,
        trace TEXT NOT NULL,
        span_id INTEGER NOT NULL,
        namespace TEXT NOT NULL,
        instance TEXT NOT NULL,
        node TEXT NOT NULL,
        header TEXT NOT NULL,
        component TEXT NOT NULL,
        file TEXT NOT NULL,
        line INTEGER NOT NULL,
        tokens TEXT  -- null where the ascii tokenizer finds the same ones in header and body
    );
    CREATE INDEX logs_by_time ON logs (time_ns);
    CREATE VIRTUAL TABLE log_index USING fts5 (tokens, content='', tokenize='ascii', columnsize=0);

    CREATE TABLE entries (  -- see store_shelves.Entry
        shelf TEXT NOT NULL,
        id TEXT NOT NULL,
        revision INTEGER NOT NULL,
        stream TEXT NOT NULL,
        owner TEXT NOT NULL,
        status TEXT NOT NULL,
        priority REAL NOT NULL,
        first_ns INTEGER NOT NULL,
        last_ns INTEGER NOT NULL,
        created_ns INTEGER NOT NULL,
        received_ns INTEGER NOT NULL,
        payload BLOB NOT NULL,
        PRIMARY KEY (shelf, id)
    );
    CREATE INDEX entries_by_time ON entries (shelf, first_ns, id, last_ns, stream, owner);
    CREATE INDEX entries_by_owner ON entries (shelf, owner, first_ns, last_ns);
    CREATE INDEX entries_by_arrival ON entries (shelf, received_ns);
    """
]

# What log_index holds of a row of logs.
LOG_TEXT = "coalesce(tokens, header || ' ' || body)"
