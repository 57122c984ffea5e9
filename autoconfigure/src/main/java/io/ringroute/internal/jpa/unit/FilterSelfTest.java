package io.ringroute.internal.jpa.unit;

import io.ringroute.RoutingException;
import io.ringroute.internal.jpa.event.SessionOrigins;
import io.ringroute.internal.jpa.filter.HibernateHook;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyProperty;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.scope.Scope;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.hibernate.Session;
import org.hibernate.StatelessSession;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.persister.entity.EntityPersister;
import org.hibernate.query.sqm.internal.AbstractSqmSelectionQuery;
import org.jspecify.annotations.Nullable;

/**
 * Proves that the tenant filter is in force in one persistence unit. Hibernate prepares and binds a select and a delete
 * of each scoped entity, in a key's scope and outside it, and one outer join, on a connection that only takes notes. No
 * database is asked.
 */
public final class FilterSelfTest {

    /** Keys to try. The filter's refusal of a key of the wrong type also proves that the filter is in force. */
    private static final List<String> SAMPLE_KEYS =
            List.of("1", "00000000-0000-0000-0000-000000000001", "2000-01-01", "2000-01");

    /** What the filter's condition compares its first parameter with. */
    private static final String MARKER = "ringroute_unscoped";

    private static final Pattern RIGHT_JOIN =
            Pattern.compile(" right join .* on .*" + MARKER + ".* where .*" + MARKER, Pattern.DOTALL);

    private final JpaUnit unit;
    private final List<Class<?>> scopedEntities;
    private volatile boolean passed;

    FilterSelfTest(JpaUnit unit, List<Class<?>> scopedEntities) {
        this.unit = unit;
        this.scopedEntities = scopedEntities;
    }

    /**
     * Throws a {@link SetupException} on every call until the test has passed.
     *
     * @param hibernateTenant what a session needs if the unit has Hibernate's own multi-tenancy
     */
    public void require(@Nullable Object hibernateTenant) {
        if (passed) {
            return;
        }
        try (Session session = unit.hibernate()
                .withOptions()
                .tenantIdentifier(hibernateTenant)
                .connection(new Notes().connection())
                .openSession()) {
            SessionOrigins.prove((SharedSessionContractImplementor) session);
        }
        List<JpaTable> tables = scopedEntities.stream()
                .map(unit::table)
                .filter(Objects::nonNull)
                .toList();
        tables.forEach(table -> test(table, hibernateTenant));
        tables.stream()
                .filter(JpaTable::isPartitioned)
                .findFirst()
                .ifPresent(table -> testJoins(table, hibernateTenant));
        passed = true;
    }

    private void test(JpaTable table, @Nullable Object hibernateTenant) {
        EntityPersister entity = unit.hibernate().getMappingMetamodel().getEntityDescriptor(table.type());
        String from = " from " + entity.getEntityName() + " e";
        prove(table, "select", hibernateTenant, session -> {
            var query = session.createSelectionQuery("select 1" + from, Integer.class);
            if (!(query instanceof AbstractSqmSelectionQuery<?>)) {
                throw new IllegalStateException("A " + query.getClass().getName() + " cannot be routed.");
            }
            query.getResultList();
        });
        // A delete over several tables begins with a temporary table, whose state Hibernate would remember.
        if (entity.isMutable() && entity.getSqmMultiTableMutationStrategy() == null) {
            prove(table, "delete", hibernateTenant, session -> {
                session.beginTransaction();
                try {
                    session.createMutationQuery("delete" + from).executeUpdate();
                } finally {
                    session.getTransaction().rollback();
                }
            });
        }
    }

    /** A right join needs the left table's condition in {@code on}, and the right table's in {@code where}. */
    private void testJoins(JpaTable table, @Nullable Object hibernateTenant) {
        String entity = unit.hibernate()
                .getMappingMetamodel()
                .getEntityDescriptor(table.type())
                .getEntityName();
        String query = "select 1 from " + entity + " a right join " + entity + " b on 1 = 1";
        Notes notes = run(
                new Scope(null, unit.calls.sql().anyShard()),
                hibernateTenant,
                session -> session.createSelectionQuery(query, Integer.class).getResultList());
        if (!RIGHT_JOIN.matcher(notes.sql).find()) {
            throw failed(
                    "a right join of " + table.dataset().label() + " is not limited on both sides.",
                    notes.executed ? null : notes.failure);
        } else if (!HibernateHook.hasCheckedText(unit.hibernate())) {
            throw failed("Hibernate writes SQL that the filter does not see.", null);
        }
    }

    /** The second run uses the plan that the first has cached, so a key that is fixed in a plan is found out. */
    private void prove(JpaTable table, String what, @Nullable Object hibernateTenant, Consumer<StatelessSession> work) {
        Notes unscoped = run(new Scope(null, unit.calls.sql().anyShard()), hibernateTenant, work);
        Notes scoped = run(Scope.of(sampleKey(table)), hibernateTenant, work);
        boolean limited = !scoped.values.equals(unscoped.values) && scoped.sql.contains(MARKER);
        boolean inForce = scoped.executed ? limited : unscoped.executed || isRefusal(scoped.failure);
        if (!inForce) {
            throw failed(
                    "a " + what + " of "
                            + table.dataset().label()
                            + (scoped.executed ? " is not limited to its scope." : " could not be prepared."),
                    scoped.executed ? null : scoped.failure);
        }
    }

    private static SetupException failed(String finding, @Nullable Throwable cause) {
        return new SetupException(
                "The tenant filter failed its self-test: " + finding,
                "Remove whatever replaces Hibernate's query translator or services, and use the Hibernate release that Spring Boot manages.",
                cause);
    }

    private static boolean isRefusal(@Nullable Throwable failure) {
        return failure != null && (failure instanceof RoutingException || isRefusal(failure.getCause()));
    }

    private static Key sampleKey(JpaTable table) {
        return table.isPartitioned()
                ? Key.ofParts(table.key().parts().stream()
                        .map(FilterSelfTest::samplePart)
                        .toList())
                : Key.of(SAMPLE_KEYS.get(0));
    }

    private static String samplePart(KeyProperty part) {
        Object[] constants = part.javaType().getEnumConstants();
        return Stream.concat(
                        SAMPLE_KEYS.stream(),
                        Stream.ofNullable(constants).flatMap(Arrays::stream).map(each -> ((Enum<?>) each).name()))
                .filter(text -> part.parse(text) != null)
                .findFirst()
                .orElse(SAMPLE_KEYS.get(0));
    }

    private Notes run(Scope scope, @Nullable Object hibernateTenant, Consumer<StatelessSession> work) {
        Notes notes = new Notes();
        try (StatelessSession session = unit.hibernate()
                .withStatelessOptions()
                .tenantIdentifier(hibernateTenant)
                .connection(notes.connection())
                .statementInspector(UnaryOperator.<String>identity())
                .openStatelessSession()) {
            // The application's own filters might name the key, and their resolvers might need a request.
            unit.ownFilters().forEach(session::disableFilter);
            unit.calls.scopes().within(scope, () -> {
                work.accept(session);
                return notes;
            });
        } catch (RuntimeException failure) {
            notes.failure = failure;
        }
        return notes;
    }

    /** Records the first statement of a test run. The run is aborted when that statement is executed. */
    private static final class Notes {

        final List<@Nullable Object> values = new ArrayList<>();
        String sql = "";
        boolean executed;

        @Nullable
        RuntimeException failure;

        Connection connection() {
            return stub(Connection.class, (proxy, method, arguments) -> {
                if (method.getName().equals("prepareStatement")) {
                    sql = (String) arguments[0];
                    return statement();
                }
                return null;
            });
        }

        private PreparedStatement statement() {
            return stub(PreparedStatement.class, (proxy, method, arguments) -> {
                if (method.getName().startsWith("execute")) {
                    executed = true;
                    throw new IllegalStateException("The self-test sends no statement.");
                } else if (method.getName().startsWith("set") && method.getParameterCount() > 1) {
                    values.add(method.getName().equals("setNull") ? null : arguments[1]);
                }
                return null;
            });
        }

        /** An object that answers false or zero where the handler has no answer. */
        @SuppressWarnings("ReferenceEquality") // A stub is equal to itself alone.
        private static <T> T stub(Class<T> type, InvocationHandler handler) {
            InvocationHandler withDefaults = (proxy, method, arguments) -> {
                Object answer = handler.invoke(proxy, method, arguments);
                if (method.getReturnType() == boolean.class) {
                    return method.getName().equals("equals") && proxy == arguments[0];
                }
                return method.getReturnType() == int.class ? Integer.valueOf(0) : answer;
            };
            return type.cast(
                    Proxy.newProxyInstance(FilterSelfTest.class.getClassLoader(), new Class<?>[] {type}, withDefaults));
        }
    }
}
