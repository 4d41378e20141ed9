module solver
contains
    subroutine relax(rounds)
        integer, volatile :: total
        integer :: rounds, i
        do i = 1, rounds
            total = i
        end do
    end subroutine
end module

program heat
    use solver
    call relax(200000000)
end program
