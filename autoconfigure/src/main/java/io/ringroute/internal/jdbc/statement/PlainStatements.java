package io.ringroute.internal.jdbc.statement;

import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.reference.ReferenceTables;
import io.ringroute.internal.jdbc.routing.PlainSql;
import io.ringroute.internal.jdbc.routing.RoutingContext;
import io.ringroute.internal.jdbc.routing.ShardConnection;
import io.ringroute.internal.jdbc.routing.StatementOptions;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.jdbc.text.Readings;
import io.ringroute.internal.jdbc.text.StatementKind;
import io.ringroute.internal.jdbc.text.TableUse;
import io.ringroute.internal.routing.Admission;
import io.ringroute.internal.routing.Dispatcher;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import java.sql.PreparedStatement;
import java.sql.Statement;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Makes the application's statements, and holds what they share. */
public final class PlainStatements implements PlainSql {

    final Router router;
    final Admission admission;
    final Dispatcher dispatcher;
    final SqlCatalog catalog;
    final Readings readings;
    final ReferenceTables references;
    final Function<String, List<Relation>> numberedBy;
    final boolean confine;

    /**
     * @param numberedBy gives the tables whose sequences a text draws from inside the server
     * @param confine whether a statement in a key's scope gets the tenant filter
     */
    public PlainStatements(
            Router router,
            Admission admission,
            Dispatcher dispatcher,
            ReferenceTables references,
            SqlCatalog catalog,
            Function<String, List<Relation>> numberedBy,
            boolean confine) {
        this.numberedBy = numberedBy;
        this.router = router;
        this.admission = admission;
        this.dispatcher = dispatcher;
        this.references = references;
        this.catalog = catalog;
        this.confine = confine;
        readings = new Readings(catalog);
    }

    @Override
    public boolean isNeeded() {
        return confine || router.hasSeveralShards();
    }

    @Override
    public Statement statement(ShardConnection connection, StatementOptions options) {
        return new PlainStatement(this, connection, options);
    }

    @Override
    public PreparedStatement prepared(ShardConnection connection, String sql, StatementOptions options) {
        PlainPreparedStatement prepared = new PlainPreparedStatement(this, connection, sql, options);
        return options.callable() ? Callables.of(prepared) : prepared;
    }

    @Override
    public RoutingContext.Tables tablesOf(String sql) {
        RoutingContext.Tables all = RoutingContext.Tables.MAPPED;
        for (Relation table : router.hasSeveralShards() ? relationsOf(sql) : List.<Relation>of()) {
            if (table.distribution() == Distribution.HOME) {
                all = RoutingContext.Tables.HOME;
            } else if (table.distribution() == Distribution.REFERENCE) {
                all = all == RoutingContext.Tables.HOME ? all : RoutingContext.Tables.REFERENCE;
            } else if (table.kind() != Relation.Kind.SYSTEM) {
                return RoutingContext.Tables.MAPPED;
            }
        }
        return all;
    }

    @Override
    public @Nullable String tableOf(String sql) {
        List<Relation> tables = relationsOf(sql);
        return tables.isEmpty() ? null : tables.get(0).name();
    }

    private List<Relation> relationsOf(String sql) {
        Reading reading = readings.of(sql);
        return reading.kind() == StatementKind.UNREADABLE
                ? List.copyOf(reading.mentions())
                : reading.tables().stream().map(TableUse::table).toList();
    }

    boolean confines(@Nullable Scope scope) {
        return confine && scope != null && scope.key() != null;
    }

    @Override
    public boolean changesReferences(String sql) {
        boolean onlyReads = sql.startsWith("select") && !sql.contains(" for ") && !sql.contains(" lock ");
        return !onlyReads
                && router.hasSeveralShards()
                && references.mayBeNamedIn(sql)
                && Tables.of(readings.of(sql)).changesReferences;
    }

    /** Under {@code onShard} a write changes that shard's copy alone. */
    boolean copiesWrites(@Nullable Scope scope) {
        return router.hasSeveralShards() && (scope == null || scope.shard() == null);
    }

    /** Other connections see the change only when its transaction has ended. */
    void schemaChanged(ShardConnection connection) {
        catalog.schemaChanged();
        connection.afterTransaction(catalog::schemaChanged);
    }
}
