package io.ringroute.internal.jdbc.commit;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EffectTest {

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        READS   | /* note */ select count(*) from a where id in (?) and (b = lower(?))
        READS   | with recent as (select last_update from a) select * from recent
        LOCKS   | select * from a for no key update
        LOCKS   | select * from a lock in share mode
        CALLS   | select enqueue(?) for update
        UNKNOWN | select app.count(?)
        UNKNOWN | select "Enqueue" (?)
        UNKNOWN | select enqueue/**/(?)
        UNKNOWN | with gone as (delete from a returning id) select * from gone
        UNKNOWN | select 1; update a set b = 1
        UNKNOWN | {call enqueue(?)}
        UNKNOWN |
        WRITES  | INSERT into a values (1) returning id
        """)
    void onlyAPlainSelectIsTakenForARead(Effect expected, String sql) {
        assertThat(Effect.of(sql)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        true  | rollback to savepoint a
        true  | update a set b = 1; COMMIT;
        false | update a set b = '; commit'
        """)
    void aTextEndsATransactionByItsFirstOrLastStatement(boolean expected, String sql) {
        assertThat(Effect.endsTransaction(sql)).isEqualTo(expected);
    }
}
