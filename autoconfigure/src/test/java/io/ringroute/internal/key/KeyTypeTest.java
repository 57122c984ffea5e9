package io.ringroute.internal.key;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class KeyTypeTest {
    @Test
    void anIntegerHasExactlyOneText() {
        assertThat(List.of("0", "7", "-1", "10", "123456789012345678901234567890"))
                .allMatch(KeyType.INTEGER::accepts);
        assertThat(List.of("", "-", "-0", "00", "007", "-07", "+7", "7.0", " 7", "1e3", "--1", "\u0667"))
                .noneMatch(KeyType.INTEGER::accepts);
    }
}
