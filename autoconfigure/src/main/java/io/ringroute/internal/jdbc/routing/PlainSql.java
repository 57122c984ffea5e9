package io.ringroute.internal.jdbc.routing;

import java.sql.PreparedStatement;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** Reads SQL, and makes the statements that are routed by what it has read. */
public interface PlainSql {

    /** False if reading could change nothing, because there is one shard and no tenant filter. */
    boolean isNeeded();

    Statement statement(ShardConnection connection, StatementOptions options);

    /** A callable statement if the options say so. */
    PreparedStatement prepared(ShardConnection connection, String sql, StatementOptions options);

    /** HOME or REFERENCE if the text has only such tables, and else MAPPED. */
    RoutingContext.Tables tablesOf(String sql);

    /** Whether an object mapper's statement writes or locks reference rows, which only a routed text does rightly. */
    boolean changesReferences(String sql);

    /** The statement's main table, for a message. */
    @Nullable
    String tableOf(String sql);
}
