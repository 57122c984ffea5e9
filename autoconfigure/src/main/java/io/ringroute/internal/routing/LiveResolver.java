package io.ringroute.internal.routing;

import io.ringroute.PartitionResolver;
import io.ringroute.internal.key.DocumentKeys;
import io.ringroute.internal.key.KeyText;
import io.ringroute.internal.placement.Placement;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The {@link PartitionResolver} bean: a view of whichever topology is current. */
public final class LiveResolver implements PartitionResolver {

    private final Router router;
    private final Function<Object, Object> keys = DocumentKeys.annotated();

    public LiveResolver(Router router) {
        this.router = router;
    }

    @Override
    public String resolveForCreate(Object key) {
        return router.topology().placement().ownerOf(KeyText.of(key), null);
    }

    @Override
    public List<String> resolveForRead(@Nullable Object key) {
        Placement placement = router.topology().placement();
        return key == null
                ? placement.owners()
                : router.routeOfKey(KeyText.of(key)).shards();
    }

    @Override
    public Object getPartitionKey(Object document) {
        return keys.apply(document);
    }
}
