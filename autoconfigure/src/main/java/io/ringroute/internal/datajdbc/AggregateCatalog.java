package io.ringroute.internal.datajdbc;

import io.ringroute.ReferenceData;
import io.ringroute.internal.catalog.Catalog;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.ids.Counter;
import io.ringroute.internal.jdbc.ids.Counters;
import io.ringroute.internal.jdbc.ids.GeneratedIds;
import io.ringroute.internal.jdbc.ids.Ids;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.jdbc.tables.TableLink;
import io.ringroute.internal.key.EntityKey;
import io.ringroute.internal.key.EntityKeys;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.relational.ShardCalls;
import io.ringroute.internal.routing.LoadedKeys;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.data.jdbc.core.convert.DataAccessStrategy;
import org.springframework.data.jdbc.core.convert.JdbcConverter;
import org.springframework.data.relational.core.mapping.RelationalPersistentProperty;
import org.springframework.data.relational.core.mapping.Table;
import org.springframework.data.relational.core.sql.SqlIdentifier;
import org.springframework.util.ClassUtils;

/** The aggregate roots of Spring Data JDBC. Their children have no entry: they live with their root. */
public final class AggregateCatalog implements Catalog.Source {

    private static final Log LOG = LogFactory.getLog(AggregateCatalog.class);

    private final List<DataAccessStrategy> routed = new CopyOnWriteArrayList<>();
    private final ShardCalls calls;
    private final SqlTables declared;
    private final EntityKeys entityKeys;
    private final LoadedKeys loadedKeys;
    private final ObjectProvider<JdbcConverter> converter;
    private final ObjectProvider<DataAccessStrategy> strategies;
    private final Map<Class<?>, AggregateTable> tables = new ConcurrentHashMap<>();

    public AggregateCatalog(
            ShardCalls calls,
            SqlTables declared,
            EntityKeys entityKeys,
            LoadedKeys loadedKeys,
            ObjectProvider<JdbcConverter> converter,
            ObjectProvider<DataAccessStrategy> strategies) {
        this.calls = calls;
        this.declared = declared;
        this.entityKeys = entityKeys;
        this.loadedKeys = loadedKeys;
        this.converter = converter;
        this.strategies = strategies;
    }

    @Override
    public List<Catalog.Entry> entries() {
        // Creates any lazy strategy, which is routed as it is created.
        strategies.forEach(strategy -> {});
        routed.stream().findFirst().ifPresent(this::declareRoots);
        return tables.values().stream()
                .map(table -> new Catalog.Entry(table.dataset(), table.type()))
                .sorted(Comparator.comparing(entry -> entry.dataset().name()))
                .toList();
    }

    DataAccessStrategy route(DataAccessStrategy access) {
        DataAccessStrategy own = MapperStatements.marking(access, calls.sql());
        routed.add(own);
        return new RoutedDataAccess(own, calls, this);
    }

    private void declareRoots(DataAccessStrategy access) {
        var entities = converter.getObject().getMappingContext().getPersistentEntities();
        Set<Class<?>> children = new HashSet<>();
        entities.forEach(entity -> entity.forEach(property -> children.add(property.getActualType())));
        entities.stream()
                .filter(entity ->
                        (entity.isAnnotationPresent(Table.class) || entity.isAnnotationPresent(ReferenceData.class))
                                && !children.contains(entity.getType()))
                .forEach(entity -> table(entity.getType(), access));
    }

    /** The table of an aggregate root, whose key is recorded in the topology on first use. */
    AggregateTable table(Class<?> type, DataAccessStrategy access) {
        AggregateTable known = tables.get(type);
        if (known != null) {
            return known;
        }
        AggregateTable table = map(type, access);
        if (table.isPartitioned()) {
            DataJdbcVersion.check(DataAccessStrategy.class, type);
        }
        for (AggregateTable other : tables.values()) {
            checkNotAChild(table, other);
            checkNotAChild(other, table);
        }
        declared.declare(
                table.dataset(),
                table.isPartitioned() ? table.key() : null,
                path -> ConverterCodec.of(converter.getObject(), type, path));
        List<TableLink> children = ChildTables.of(type, converter.getObject().getMappingContext(), access.getDialect());
        if (table.isPartitioned()) {
            declared.declareLinks(children);
        }
        boolean reference = type.isAnnotationPresent(ReferenceData.class);
        if (reference && table.isPartitioned()) {
            throw SetupException.ofKeyedReference(type);
        } else if (reference) {
            // Its repository works on the home shard, whose writes are copied.
            declared.catalog().declare(Store.JDBC, table.dataset().name(), Distribution.REFERENCE);
        }
        Distribution ofChildren =
                table.isPartitioned() ? Distribution.CHILD : reference ? Distribution.REFERENCE : Distribution.HOME;
        children.forEach(child -> declared.catalog().declare(Store.JDBC, child.table(), ofChildren));
        if (hasGeneratedId(table)) {
            declared.declareIds(
                    generatedIds(table, access),
                    table.columns().entity().getRequiredIdProperty().getType(),
                    table.isPartitioned());
        }
        return Objects.requireNonNullElse(tables.putIfAbsent(type, table), table);
    }

    /** Refuses a child that is also used as a root with no key: it would be read on the home shard alone, with no tenant filter. */
    private void checkNotAChild(AggregateTable child, AggregateTable root) {
        if (!child.isPartitioned()
                && root.isPartitioned()
                && !converter
                        .getObject()
                        .getMappingContext()
                        .findPersistentPropertyPaths(
                                root.type(),
                                property -> !property.isEmbedded() && property.getActualType() == child.type())
                        .isEmpty()) {
            declared.unsafe(
                    child.dataset().label() + " is used as an aggregate root with no key, but its rows are children of "
                            + root.dataset().label() + " and lie on every shard.",
                    "Reach them through " + root.dataset().label() + ", or store the same @PartitionKey in both.");
        }
    }

    /** Notes the key that an aggregate was just loaded or stored with, and gives the aggregate back. */
    public Object remember(Object entity) {
        AggregateTable table = tables.get(entity.getClass());
        if (table != null) {
            table.remember(entity);
        }
        return entity;
    }

    private AggregateTable map(Class<?> type, DataAccessStrategy access) {
        JdbcConverter mapping = converter.getObject();
        Columns columns = new Columns(
                mapping.getMappingContext().getRequiredPersistentEntity(type), mapping, access.getDialect());
        EntityKey key = entityKeys.of(type);
        KeyDefinition definition = key == null
                ? null
                : key.definition(part -> {
                    List<Columns.Leaf> leaves = columns.under(part.path());
                    if (leaves.size() != 1) {
                        throw new SetupException(
                                "The key " + type.getSimpleName() + "." + part.path()
                                        + " is not stored in one column of the aggregate's root table.",
                                "Put @PartitionKey on a property of the root, of its id, or of an @Embedded object.");
                    }
                    return leaves.get(0).column().name();
                });
        Dataset dataset =
                new Dataset(Store.JDBC, columns.table(), type.getSimpleName(), definition, key != null && key.scoped());
        return new AggregateTable(dataset, key, columns, calls, loadedKeys, access);
    }

    /** The mapping does not say whether the database makes the id, so the table is asked. */
    private boolean hasGeneratedId(AggregateTable table) {
        RelationalPersistentProperty id = table.columns().entity().getIdProperty();
        if (id == null || !Number.class.isAssignableFrom(ClassUtils.resolvePrimitiveIfNecessary(id.getType()))) {
            return false;
        }
        String sql = "select " + table.idColumns().get(0).name() + " from "
                + table.columns().table() + " where 1 = 0";
        return id.hasSequence()
                || (table.isPartitioned()
                        && calls.sql().direct(calls.sql().anyShard(), connection -> {
                            try (Statement statement = connection.createStatement();
                                    ResultSet none = statement.executeQuery(sql)) {
                                return none.getMetaData().isAutoIncrement(1);
                            } catch (SQLException notThereYet) {
                                LOG.debug("The ids of " + table.dataset().label()
                                        + " will be checked at the first insert.");
                                return false;
                            }
                        }));
    }

    private static GeneratedIds generatedIds(AggregateTable table, DataAccessStrategy access) {
        SqlIdentifier sequence =
                table.columns().entity().getRequiredIdProperty().getSequence();
        return new GeneratedIds(
                table.dataset().label(),
                table.columns().table(),
                table.idColumns().get(0).name(),
                sequence == null
                        ? new GeneratedIds.Identity()
                        : new GeneratedIds.Sequence(
                                sequence.toSql(access.getDialect().getIdentifierProcessing()), false));
    }

    /** Inserts roots that leave their ids to the database. The insert is given the roots to choose the shard by. */
    <R extends @Nullable Object> R generatingIds(AggregateTable table, List<?> roots, Function<List<?>, R> insert) {
        Ids ids = declared.ids();
        Class<?> type = table.columns().entity().getRequiredIdProperty().getType();
        if (!table.isPartitioned()
                || !Number.class.isAssignableFrom(ClassUtils.resolvePrimitiveIfNecessary(type))
                || !ids.isLeasing()) {
            return insert.apply(roots);
        }
        Counter counter = ids.counters()
                .ofColumn(table.columns().table(), table.idColumns().get(0).name());
        if (counter == null) {
            throw Counters.unnumbered(table.dataset().label());
        }
        return table.idIsKey() ? new GeneratedKeys(ids, counter, table).insert(roots, insert) : insert.apply(roots);
    }
}
