package io.ringroute.internal.relational.repository;

import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.relational.Condition;
import io.ringroute.internal.relational.EntityTable;
import io.ringroute.internal.relational.KeyConditions;
import io.ringroute.internal.routing.Call;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.data.repository.core.RepositoryMetadata;
import org.springframework.data.repository.query.DefaultParameters;
import org.springframework.data.repository.query.ParametersSource;
import org.springframework.data.repository.query.parser.Part;
import org.springframework.data.repository.query.parser.PartTree;

/** A query that is derived from a method's name, read once to find the arguments that carry the key. */
public final class DerivedQuery {

    private record KeyPart(KeyConditions conditions, Part.Type type, int first, int second) {

        KeyFilter filter(@Nullable Object[] arguments) {
            Object value = arguments[first];
            return switch (type) {
                case SIMPLE_PROPERTY -> conditions.equalTo(value);
                case IN -> conditions.in(value);
                case BETWEEN -> conditions.between(value, arguments[second], true);
                case GREATER_THAN, GREATER_THAN_EQUAL, AFTER -> conditions.between(value, null, true);
                case LESS_THAN, BEFORE -> conditions.between(null, value, false);
                case LESS_THAN_EQUAL -> conditions.between(null, value, true);
                default -> KeyFilter.ANY;
            };
        }
    }

    private final PartTree tree;
    private final List<List<KeyPart>> alternatives = new ArrayList<>();
    private final Set<Integer> keyArguments = new HashSet<>();
    private final Call call;

    DerivedQuery(Method method, RepositoryMetadata repository, EntityTable table) {
        tree = new PartTree(method.getName(), repository.getDomainType());
        int[] bindable = new DefaultParameters(ParametersSource.of(repository, method))
                .getBindableParameters().stream()
                        .mapToInt(each -> each.getIndex())
                        .toArray();
        int next = 0;
        Condition named = null;
        for (PartTree.OrPart alternative : tree) {
            List<KeyPart> keyParts = new ArrayList<>();
            Condition all = Condition.NONE;
            for (Part part : alternative) {
                String path = part.getProperty().toDotPath();
                KeyConditions conditions = new KeyConditions(table, path);
                boolean exact = part.shouldIgnoreCase() == Part.IgnoreCaseType.NEVER
                        || part.getProperty().getLeafType() != String.class;
                int count = part.getNumberOfArguments();
                if (exact && count > 0 && conditions.touchesKey()) {
                    keyParts.add(new KeyPart(conditions, part.getType(), bindable[next], bindable[next + count - 1]));
                    keyArguments.add(bindable[next]);
                }
                all = all.and(Condition.on(path, KeyFilter.ANY, exact && part.getType() == Part.Type.SIMPLE_PROPERTY));
                next += count;
            }
            alternatives.add(keyParts);
            named = named == null ? all : named.or(all);
        }
        Call.Shape shape = (named == null ? Condition.NONE : named).shape(table);
        String operation = tree.isDelete()
                ? "delete"
                : tree.isCountProjection() ? "count" : tree.isExistsProjection() ? "exists" : "find";
        call = Call.on(table.dataset(), operation, tree.isDelete(), () -> shape);
    }

    public PartTree tree() {
        return tree;
    }

    public Call call() {
        return call;
    }

    public KeyFilter filter(@Nullable Object[] arguments) {
        if (alternatives.size() <= 1) {
            return alternatives.isEmpty() ? KeyFilter.ANY : allOf(alternatives.get(0), arguments);
        }
        return KeyFilter.anyOf(
                alternatives.stream().map(parts -> allOf(parts, arguments)).toList());
    }

    /** Whether the query itself compares the key with this argument. */
    boolean comparesKeyWith(int argument) {
        return keyArguments.contains(argument);
    }

    private static KeyFilter allOf(List<KeyPart> parts, @Nullable Object[] arguments) {
        KeyFilter filter = KeyFilter.ANY;
        for (int i = 0; i < parts.size(); i++) {
            filter = filter.and(parts.get(i).filter(arguments));
        }
        return filter;
    }
}
