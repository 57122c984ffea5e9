package io.ringroute.internal.key;

import static org.assertj.core.api.Assertions.assertThatNoException;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SpringFieldTest {

    @ParameterizedTest
    @EnumSource
    void theManagedReleaseOfSpringHasTheField(SpringField field) {
        assertThatNoException().isThrownBy(() -> field.as(Object.class));
    }
}
