package io.ringroute.internal.autoconfigure.mongodb;

import com.mongodb.MongoClientSettings;
import io.ringroute.internal.mongodb.internals.DriverInternals;
import io.ringroute.internal.mongodb.internals.FrozenServers;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.mongodb.autoconfigure.MongoClientSettingsBuilderCustomizer;

/** With no shards listed, watches the clients that Boot makes for a server that freezes. */
public final class OwnMongoClients implements MongoClientSettingsBuilderCustomizer, BeanPostProcessor {

    private final FrozenServers frozen = new FrozenServers();

    @Override
    public void customize(MongoClientSettings.Builder settings) {
        frozen.listenTo(settings);
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        return DriverInternals.isClient(bean) ? frozen.watch(bean) : bean;
    }
}
