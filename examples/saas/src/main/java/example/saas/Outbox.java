package example.saas;

import jakarta.persistence.LockModeType;
import java.util.List;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Lock;

interface Outbox extends JpaRepository<Mail, Long> {

    @Lock(LockModeType.PESSIMISTIC_WRITE)
    List<Mail> findTop100ByOrderById();
}
