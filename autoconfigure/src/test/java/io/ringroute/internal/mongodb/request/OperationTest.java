package io.ringroute.internal.mongodb.request;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.RoutingException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OperationTest {

    /** A new driver method fails here until someone decides what routing does with it. */
    @ParameterizedTest
    @ValueSource(
            classes = {
                com.mongodb.client.MongoCollection.class, com.mongodb.client.MongoDatabase.class,
                com.mongodb.reactivestreams.client.MongoCollection.class,
                        com.mongodb.reactivestreams.client.MongoDatabase.class
            })
    void everyDriverMethodIsRoutedOrRefusedOnPurpose(Class<?> api) {
        assertThat(api.getMethods())
                .allSatisfy(method -> assertThat(Operation.of(method.getName())).isNotNull());
    }

    @Test
    void anUnknownMethodIsRefused() {
        assertThatThrownBy(() -> Operation.of("somethingNew")).isInstanceOf(RoutingException.class);
    }
}
