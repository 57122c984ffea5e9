package io.ringroute.internal.catalog;

import io.ringroute.internal.placement.Store;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** One mapper's entity classes as Boot has found them: known before the mapper starts, and whether or not its store is routed. */
public record ScannedEntities(Store store, Supplier<Stream<Class<?>>> classes) {

    public static Stream<Class<?>> in(Store store, Stream<ScannedEntities> all) {
        return all.filter(found -> found.store == store).flatMap(found -> found.classes.get());
    }
}
