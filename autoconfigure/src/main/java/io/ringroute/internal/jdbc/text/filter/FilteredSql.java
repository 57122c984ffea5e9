package io.ringroute.internal.jdbc.text.filter;

import io.ringroute.ScopeViolationException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.catalog.KeyColumn;
import io.ringroute.internal.jdbc.text.Parameters;
import io.ringroute.internal.key.Key;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A statement with the tenant filter in it. The text is the same for every key. */
public final class FilteredSql {

    /** A parameter that takes one part of the scope's key. */
    record KeyPart(Dataset table, KeyColumn column, int slot) {

        String of(Key key) {
            if (key.parts().size()
                    != Objects.requireNonNull(table.key()).parts().size()) {
                throw new ScopeViolationException("The scope's key " + key + " cannot address " + table.label()
                        + ", whose key is " + table.key() + ". Use a scope with such a key.");
            }
            return key.parts().get(slot);
        }
    }

    /** @param value a literal's value, or the Integer index of the application's parameter */
    record NewKey(KeyPart part, Object value) {}

    private final String text;
    private final List<Object> parameters;
    private final List<NewKey> newKeys;
    private final List<String> violations;
    private final boolean changed;

    /**
     * @param parameters for each {@code ?}, a {@link KeyPart} or the Integer index of the application's parameter
     * @param violations the message for each of its {@link Guards}
     */
    FilteredSql(String text, List<Object> parameters, List<NewKey> newKeys, List<String> violations) {
        this.newKeys = List.copyOf(newKeys);
        this.text = text;
        this.parameters = parameters;
        this.violations = List.copyOf(violations);
        changed = parameters.stream().anyMatch(KeyPart.class::isInstance);
    }

    public String text() {
        return text;
    }

    /** False if the statement needs no filter, and so can be sent as it is. Otherwise it must be prepared. */
    public boolean isChanged() {
        return changed;
    }

    public int parameterCount() {
        return parameters.size();
    }

    /** The index of the application's parameter that one of {@link #text} takes, or null if it takes a part of the key. */
    public @Nullable Integer sourceOf(int parameter) {
        return parameters.get(parameter - 1) instanceof Integer index ? index : null;
    }

    /** Sets the statement's parameter at the position to what a parameter of {@link #text} takes from the key. */
    public void bindKey(PreparedStatement statement, int position, int parameter, Key key) throws SQLException {
        KeyPart part = (KeyPart) parameters.get(parameter - 1);
        part.column().bind(statement, position, part.of(key));
    }

    /** To be called before each execution. A new row's key that is a lone parameter or literal has no guard in the text. */
    public void checkNewKeys(Parameters given, Key key) {
        for (NewKey each : newKeys) {
            KeyPart part = each.part();
            Object value = each.value() instanceof Integer index ? given.get(index) : each.value();
            if (!part.of(key).equals(part.column().textOf(value))) {
                throw new ScopeViolationException("In the scope of " + key + ", a new row of "
                        + part.table().label() + " must have that key in its column '"
                        + part.column().column().name() + "', as a value of the column's type. Write another tenant's"
                        + " row in its own scope.");
            }
        }
    }

    /** The refusal that this failure of the statement stands for, or null if it is the database's own. */
    public @Nullable ScopeViolationException explain(SQLException failure, Key key) {
        int guard = Guards.numberIn(failure);
        if (guard < 0 || guard >= violations.size()) {
            return null;
        }
        ScopeViolationException refusal =
                new ScopeViolationException("In the scope of " + key + ", " + violations.get(guard));
        refusal.addSuppressed(failure);
        return refusal;
    }
}
