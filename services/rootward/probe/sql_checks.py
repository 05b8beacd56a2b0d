"""Which SQL is allowed. The database's own read-only mode is the second line of defence."""

import logging
import re
from itertools import pairwise

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from rootward.formats.text import quoted
from rootward.probe.reading import NotAllowed

# It would log a statement that it does not know, with any password in it.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_MAX_CHARACTERS = 8000
_ONE_STATEMENT = "give exactly one SELECT, SHOW or DESCRIBE"
_FUNCTIONS = frozenset(
    """
    count sum total avg min max stddev variance bool_and bool_or array_agg string_agg group_concat
    percentile_cont percentile_disc mode row_number rank dense_rank ntile lag lead first_value
    last_value coalesce nullif ifnull iif greatest least cast typeof exists any all array row case
    and or not like filter abs round ceil ceiling floor trunc sign mod power sqrt ln log exp
    length char_length octet_length lower upper trim ltrim rtrim substr substring left right
    replace concat concat_ws position strpos instr split_part starts_with regexp_replace md5 hex
    now clock_timestamp current_timestamp age date time datetime julianday strftime unixepoch
    date_trunc date_part extract to_char to_timestamp
    array_length array_to_string cardinality unnest generate_series
    json_extract json_array_length jsonb_array_length jsonb_typeof to_json to_jsonb row_to_json
    version sqlite_version current_setting current_database current_schema
    pg_backend_pid pg_blocking_pids pg_is_in_recovery pg_postmaster_start_time pg_size_pretty
    pg_database_size pg_relation_size pg_total_relation_size pg_table_size pg_indexes_size
    pg_current_wal_lsn pg_last_wal_receive_lsn pg_last_wal_replay_lsn pg_wal_lsn_diff
    pg_last_xact_replay_timestamp pg_get_indexdef pg_get_constraintdef pg_get_viewdef
    """.split()  # noqa: SIM905
)
# PostgreSQL also calls f(x) when it is written x.f, which looks like a column.
_FUNCTION_AS_COLUMN = re.compile(
    r"(?i)pg_|lo_|dblink|brin_|gin_|txid_|binary_upgrade_|plpgsql_"
    r"|(?:nextval|currval|setseed|ts_stat|amvalidate)$"
)
_WRITES = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock, exp.NextValueFor, exp.Operator)
# Where a parser and a server may disagree about what is text and what is code.
_AMBIGUOUS = re.compile(r"""(?i)\\'|\bu&["']|\$\w*\$|[\x00-\x08]""")
_SHOW = re.compile(r"(?i)show\s+([a-z_][\w.]*)", re.ASCII)
_DESCRIBE = re.compile(r"(?i)desc(?:ribe)?\s+(\w+(?:\.\w+)?)", re.ASCII)
_TABLES = {
    "sqlite": "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name",
    "postgres": "SELECT table_schema, table_name, table_type FROM information_schema.tables"
    " WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, 2",
}
_COLUMNS = {
    "sqlite": "PRAGMA table_info('{}')",
    "postgres": "SELECT attname AS name, format_type(atttypid, atttypmod) AS type,"
    " attnotnull AS not_null FROM pg_attribute"
    " WHERE attrelid = '{}'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
}


def checked(sql: str, dialect: str) -> str:
    """The statement to run, in the dialect sqlite or postgres. Raises NotAllowed."""
    if len(sql) > _MAX_CHARACTERS:
        raise NotAllowed(f"a statement may have at most {_MAX_CHARACTERS} characters")
    sql = sql.strip().removesuffix(";").rstrip()
    if table := _DESCRIBE.fullmatch(sql):
        return _COLUMNS[dialect].format(table[1])
    if shown := _SHOW.fullmatch(sql):
        if shown[1].lower() == "tables":
            return _TABLES[dialect]
        if dialect == "sqlite":
            raise NotAllowed("of SQLite, only SHOW TABLES can be asked")
        return sql
    if _AMBIGUOUS.search(sql):
        raise NotAllowed("write text in plain quotes, with '' for a quote in it")
    reader = Dialect.get_or_raise(dialect)
    try:
        tokens = reader.tokenize(sql)
        statements = reader.parser().parse(tokens, sql)
    except (SqlglotError, RecursionError):
        raise NotAllowed(f"the statement cannot be parsed; {_ONE_STATEMENT}") from None
    if len(statements) != 1 or not isinstance(statements[0], exp.Query):
        raise NotAllowed(_ONE_STATEMENT)
    _check_tokens(tokens, reader)
    for node in statements[0].walk():
        _check_node(node)
    return sql


def _check_tokens(tokens: list[Token], reader: Dialect) -> None:
    """The tree no longer has the name by which a function that sqlglot knows was called."""
    if any(token.comments or token.token_type is TokenType.HINT for token in tokens):
        raise NotAllowed("leave out the comment")
    parser = reader.parser_class
    for token, following in pairwise(tokens):
        name = token.text.upper()
        is_known = name in parser.FUNCTIONS or name in parser.FUNCTION_PARSERS
        if is_known and following.token_type is TokenType.L_PAREN:
            _check_function(token.text)


def _check_node(node: object) -> None:
    if isinstance(node, _WRITES):
        raise NotAllowed(f"a SELECT that writes or locks is not allowed ({type(node).__name__})")
    if isinstance(node, exp.Anonymous):
        _check_function(node.name)
    if isinstance(node, exp.Func):
        parent, schema = node.parent, ""
        if isinstance(parent, exp.Dot) and node is parent.expression:
            schema = parent.this.sql()
        elif isinstance(parent, exp.Table):
            schema = parent.db
        if schema.lower() not in ("", "pg_catalog"):
            raise NotAllowed(f"functions of the schema {quoted(schema)} are not allowed")
    if isinstance(node, exp.Column | exp.Dot) and _FUNCTION_AS_COLUMN.match(node.name):
        _check_function(node.name)


def _check_function(name: str) -> None:
    if name.lower() not in _FUNCTIONS:
        raise NotAllowed(f"the function {quoted(name)} is not among those known only to read")
