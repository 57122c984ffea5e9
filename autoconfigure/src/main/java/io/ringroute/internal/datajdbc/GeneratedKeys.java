package io.ringroute.internal.datajdbc;

import io.ringroute.internal.jdbc.ids.Counter;
import io.ringroute.internal.jdbc.ids.Ids;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.data.mapping.PersistentPropertyAccessor;
import org.springframework.data.relational.core.mapping.RelationalPersistentProperty;

/** For aggregates whose key is their generated id: tells the ids before the insert, so that the shard can be chosen. */
record GeneratedKeys(Ids ids, Counter counter, AggregateTable table) {

    /** Gives the insert the roots with the ids that it is going to use. A root gets its id for good from Spring Data. */
    <R extends @Nullable Object> R insert(List<?> roots, Function<List<?>, R> insert) {
        RelationalPersistentProperty id = table.columns().entity().getRequiredIdProperty();
        List<Long> reserved = ids.reserve(counter, roots.size());
        List<Object> keyed = new ArrayList<>();
        List<Runnable> undo = new ArrayList<>();
        try {
            for (Object root : roots) {
                PersistentPropertyAccessor<Object> accessor =
                        table.columns().entity().getPropertyAccessor(root);
                Object unset = accessor.getProperty(id);
                accessor.setProperty(
                        id,
                        DefaultConversionService.getSharedInstance().convert(reserved.get(keyed.size()), id.getType()));
                keyed.add(accessor.getBean());
                undo.add(() -> accessor.setProperty(id, unset));
            }
            return insert.apply(keyed);
        } finally {
            undo.forEach(Runnable::run);
        }
    }
}
