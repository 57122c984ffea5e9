package io.ringroute.internal.jpa.mapping;

import io.ringroute.internal.jdbc.key.ColumnCodec;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.metamodel.mapping.BasicValuedModelPart;
import org.hibernate.metamodel.mapping.JdbcMapping;
import org.hibernate.metamodel.mapping.SelectableMapping;
import org.hibernate.sql.Template;
import org.hibernate.type.CustomType;
import org.hibernate.type.descriptor.WrapperOptions;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;

/** Takes a value to its column and back with Hibernate's own binder, extractor, converter and column transformer. */
public final class HibernateCodec implements ColumnCodec {

    private final BasicValuedModelPart column;
    private final JdbcMapping mapping;
    private final WrapperOptions options;

    public HibernateCodec(BasicValuedModelPart column, SessionFactoryImplementor factory) {
        this.column = column;
        this.mapping = column.getJdbcMapping();
        this.options = optionsOf(factory);
    }

    /**
     * Options for binding outside a session. A user type expects a session, and gets one that answers what needs no
     * database.
     */
    public static WrapperOptions optionsOf(SessionFactoryImplementor factory) {
        return standIn(SharedSessionContractImplementor.class, (self, method, arguments) -> switch (method.getName()) {
            case "getSession" -> self;
            case "getFactory", "getSessionFactory" -> factory;
            case "getJdbcServices" -> factory.getJdbcServices();
            default -> {
                WrapperOptions options = factory.getWrapperOptions();
                yield AopUtils.invokeJoinpointUsingReflection(
                        options,
                        WrapperOptions.class.getMethod(method.getName(), method.getParameterTypes()),
                        arguments);
            }
        });
    }

    @Override
    public boolean converts() {
        return mapping.getValueConverter() != null || mapping instanceof CustomType<?> || isTransformed();
    }

    private boolean isTransformed() {
        return readExpression("t") != null || !writeExpression().equals("?");
    }

    @Override
    public @Nullable String readExpression(String alias) {
        return readExpression(column, alias);
    }

    /** Null unless the column has a transformer for reading. */
    public static @Nullable String readExpression(SelectableMapping column, String alias) {
        String read = column.getCustomReadExpression();
        return read == null || read.equals(Template.TEMPLATE + "." + column.getSelectionExpression())
                ? null
                : "(" + read.replace(Template.TEMPLATE, alias) + ")";
    }

    private String writeExpression() {
        return Objects.requireNonNullElse(column.getCustomWriteExpression(), "?");
    }

    @Override
    public @Nullable Object read(ResultSet row, int position) throws SQLException {
        return mapping.convertToDomainValue(mapping.getJdbcValueExtractor().extract(row, position, options));
    }

    /** Only the binder knows the final form, such as an enum's ordinal or a UUID's bytes, so its call is noted down. */
    @Override
    public @Nullable Object written(Object value) throws SQLException {
        AtomicReference<@Nullable Object> bound = new AtomicReference<>();
        bind(
                standIn(PreparedStatement.class, (self, method, arguments) -> {
                    if (!method.getName().startsWith("set")) {
                        throw new SQLException("A key is bound with " + method.getName() + ".");
                    }
                    bound.set(method.getName().equals("setNull") ? null : arguments[1]);
                    return null;
                }),
                value);
        return bound.get();
    }

    @Override
    public @Nullable Object readBack(Object value, AnyShard database) throws SQLException {
        if (!isTransformed()) {
            Object written = written(value);
            return read(
                    standIn(
                            ResultSet.class,
                            (self, method, arguments) ->
                                    method.getName().equals("wasNull") ? (Object) (written == null) : written),
                    1);
        }
        String name = column.getSelectionExpression();
        String query = "select " + Objects.requireNonNullElse(readExpression("t"), "t." + name) + " from (select "
                + writeExpression() + " as " + name + ") t";
        return database.ask(connection -> {
            try (PreparedStatement statement = connection.prepareStatement(query)) {
                bind(statement, value);
                try (ResultSet row = statement.executeQuery()) {
                    return row.next() ? Optional.ofNullable(read(row, 1)) : Optional.empty();
                }
            }
        });
    }

    @SuppressWarnings("unchecked") // Hibernate's binder is raw, and takes what its own mapping converted.
    private void bind(PreparedStatement statement, Object value) throws SQLException {
        mapping.getJdbcValueBinder().bind(statement, mapping.convertToRelationalValue(value), 1, options);
    }

    private static <T> T standIn(Class<T> type, InvocationHandler handler) {
        return type.cast(Proxy.newProxyInstance(HibernateCodec.class.getClassLoader(), new Class<?>[] {type}, handler));
    }
}
